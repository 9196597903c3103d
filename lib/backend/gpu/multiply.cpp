#include "backend/gpu/multiply.h"

#include <optional>

namespace iclab::gpu {
namespace {

void* bytes_of(Input buffer, Precision precision) {
  if (!buffer) return nullptr;
  const auto [allocation, offset] = place_of(buffer);
  return static_cast<std::byte*>(allocation) + offset * size_of(dtype_of(precision));
}

// The transpose of x [rows, cols], since a matrix stored by rows is its transpose stored by
// columns. BLAS has no layout for rows that repeat or overlap.
std::optional<Gemm::Factor> transpose_of(MatrixView<const Real> x, Index rows, Index cols,
                                         Precision precision) {
  const void* const data = bytes_of(x.data, precision);
  if ((x.col == 1 || cols == 1) && (x.row >= cols || rows == 1))
    return Gemm::Factor{data, rows == 1 ? cols : x.row, false};
  if ((x.row == 1 || rows == 1) && (x.col >= rows || cols == 1))
    return Gemm::Factor{data, cols == 1 ? rows : x.col, true};
  return std::nullopt;
}

// c' = b' a'
std::optional<Gemm> gemm_for(const op::Product& o, const Launch& launch) {
  const Precision precision = launch.precision;
  const auto a = transpose_of(o.a, o.m, o.k, precision);
  const auto b = transpose_of(o.b, o.k, o.n, precision);
  const auto c = transpose_of(o.c, o.m, o.n, precision);
  if (!a || !b || !c || c->is_transposed || o.k == 0) return std::nullopt;
  if (o.addend.data && o.addend.row != o.c.row) return std::nullopt;
  return Gemm{.precision = precision,
              .may_use_tf32 = launch.may_use_tf32,
              .m = o.n,
              .n = o.m,
              .k = o.k,
              .a = *b,
              .b = *a,
              .bias = bytes_of(o.bias, precision),
              .c = bytes_of(o.addend.data, precision),
              .d = bytes_of(o.c.data, precision),
              .d_leading = c->leading};
}

}  // namespace

bool multiply_by_library(Runtime& runtime, const Launch& launch) {
  const auto* const product = std::get_if<Product>(&launch.kernel);
  if (product == nullptr) return false;
  const op::Product& o = product->o;
  std::optional<Gemm> gemm = gemm_for(o, launch);
  if (!gemm) return false;

  // cuBLASLt is sure to add a bias only in float32, from 16 bytes, and where no side is 1.
  const bool may_fuse_bias = launch.precision == Precision::f32 && std::min({o.m, o.n, o.k}) > 1 &&
                             reinterpret_cast<std::uintptr_t>(gemm->bias) % 16 == 0;
  if (o.bias && may_fuse_bias && runtime.multiply(launch.stream, *gemm)) return true;
  gemm->bias = nullptr;
  if (!runtime.multiply(launch.stream, *gemm)) return false;
  if (o.bias) {
    runtime.launch(
        launch.stream, launch.precision,
        Scale{{.rows = o.m, .cols = o.n, .x = {o.bias, 0}, .y = o.c, .accumulates = true}});
  }
  return true;
}

}  // namespace iclab::gpu

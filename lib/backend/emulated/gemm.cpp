#include "backend/emulated/gemm.h"

#include <vector>

#include "backend/emulated/fault.h"

namespace iclab::emulated {
namespace {

using gpu::Gemm;

// A factor of [rows, cols], by columns and without gaps.
template <class T>
std::vector<T> packed(const Gemm::Factor& x, Index rows, Index cols, bool rounds_to_tf32) {
  const T* const data = gpu::reachable(static_cast<const T*>(x.data));
  std::vector<T> entries(rows * cols);
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i) {
      const T entry = data[x.is_transposed ? i * x.leading + j : j * x.leading + i];
      entries[j * rows + i] =
          rounds_to_tf32 ? gpu::rounded_to_tf32(static_cast<float>(entry)) : entry;
    }
  }
  return entries;
}

template <class T>
void multiply(const Gemm& g, bool rounds_to_tf32) {
  const std::vector<T> a = packed<T>(g.a, g.m, g.k, rounds_to_tf32);
  const std::vector<T> b = packed<T>(g.b, g.k, g.n, rounds_to_tf32);
  const T* const bias = gpu::reachable(static_cast<const T*>(g.bias));
  const T* const c = gpu::reachable(static_cast<const T*>(g.c));
  T* const d = gpu::reachable(static_cast<T*>(g.d));
  std::vector<T> column;
  for (Index j = 0; j < g.n; ++j) {
    column.assign(g.m, 0);
    for (Index l = 0; l < g.k; ++l) {
      const T factor = b[j * g.k + l];
      for (Index i = 0; i < g.m; ++i) column[i] += a[l * g.m + i] * factor;
    }
    for (Index i = 0; i < g.m; ++i) {
      const Index at = j * g.d_leading + i;
      d[at] = column[i] + (c != nullptr ? c[at] : 0) + (bias != nullptr ? bias[i] : 0);
    }
  }
}

}  // namespace

bool has_algorithm(const Gemm& g) {
  require(g.m > 0 && g.n > 0 && g.k > 0, "a product may not be empty");
  require(g.a.leading >= (g.a.is_transposed ? g.k : g.m) &&
              g.b.leading >= (g.b.is_transposed ? g.n : g.k) && g.d_leading >= g.m,
          "the columns of a matrix may not overlap");
  require(g.d != g.a.data && g.d != g.b.data, "a product may not overwrite its factors");
  require(g.bias == nullptr ||
              (g.precision == Precision::f32 && reinterpret_cast<std::uintptr_t>(g.bias) % 16 == 0),
          "a bias must be float32, and start on 16 bytes");
  require(g.bias == nullptr || std::min({g.m, g.n, g.k}) > 1, "a bias needs sides above 1");
  return g.k != 3 && (g.bias == nullptr || g.m % 2 == 0);
}

void run_gemm(const Gemm& gemm) {
  gemm.precision == Precision::f32 ? multiply<float>(gemm, gemm.may_use_tf32)
                                   : multiply<double>(gemm, false);
}

}  // namespace iclab::emulated

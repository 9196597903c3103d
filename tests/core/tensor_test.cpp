#include "core/tensor.h"

#include "support/helpers.h"

namespace iclab::test {
namespace {

std::vector<double> decoded(DType dtype, const std::vector<std::uint16_t>& bits) {
  const Tensor tensor =
      Tensor::copy_of(dtype, {std::ssize(bits)}, bits.data()).converted(DType::f64);
  return {tensor.values<double>().begin(), tensor.values<double>().end()};
}

TEST_CASE("half precision follows IEEE 754") {
  CHECK(decoded(DType::f16, {0x3C00, 0xC000, 0x7BFF, 0x0001, 0x7C00}) ==
        std::vector{1.0, -2.0, 65504.0, 0x1p-24, HUGE_VAL});
  CHECK(decoded(DType::bf16, {0x3F80, 0xC049}) == std::vector{1.0, -3.140625});
}

TEST_CASE("only whole numbers in range become integers") {
  CHECK(Tensor::of<double>({1}, {-3}).converted(DType::i32).values<std::int32_t>()[0] == -3);
  for (const double bad : {0.5, 0x1p31, HUGE_VAL, std::nan("")}) {
    check_refusal("not an integer", [&] { Tensor::of<double>({1}, {bad}).converted(DType::i32); });
  }
}

TEST_CASE("one non-finite entry is found") {
  CHECK(Tensor::of<float>({3}, {0, -3.4e38F, 1e-45F}).all_finite());
  CHECK_FALSE(Tensor::of<float>({3}, {0, -INFINITY, 1}).all_finite());
  CHECK_FALSE(Tensor::of<double>({3}, {0, 1, std::nan("")}).all_finite());
}

}  // namespace
}  // namespace iclab::test

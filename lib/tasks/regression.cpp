#include "tasks/regression.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace iclab {
namespace {

// x += sqrt(zeta) v 1, with one normal v per point.
void correlate(std::span<float> x, Index dim, std::span<const float> v, double zeta) {
  const auto root = static_cast<float>(std::sqrt(zeta));
  for (Index point = 0; point < std::ssize(v); ++point) {
    for (Index j = 0; j < dim; ++j) x[point * dim + j] += root * v[point];
  }
}

// Several rows at once, so that their sums overlap; rows are too short for a matrix product to pay.
template <int kRows>
void dot_rows(const float* rows, const float* w, Index dim, float* results) {
  std::array<float, kRows> sums{};
  for (Index j = 0; j < dim; ++j) {
    for (int r = 0; r < kRows; ++r) sums[r] += rows[r * dim + j] * w[j];
  }
  std::ranges::copy(sums, results);
}

Tensor clean_labels(const Tensor& x, const Tensor& w) {
  const Index points = x.shape()[1];
  const Index dim = x.shape()[2];
  Tensor y(DType::f32, {x.shape()[0], points});
  const float* inputs = x.values<float>().data();
  const float* teacher = w.values<float>().data();
  float* labels = y.values<float>().data();
  for (Index i = 0; i < x.shape()[0]; ++i, teacher += dim, labels += points) {
    Index t = 0;
    for (; t + 4 <= points; t += 4, inputs += 4 * dim)
      dot_rows<4>(inputs, teacher, dim, labels + t);
    for (; t < points; ++t, inputs += dim) dot_rows<1>(inputs, teacher, dim, labels + t);
  }
  return y;
}

}  // namespace

void Regression::declare(Options& options) {
  constexpr Range kModerate{0, 1e12};  // so that float32 cannot overflow
  options.add("dim", dim, kSize, "numbers in an input");
  options.add("examples", examples, kSizeOrZero, "labelled points in a prompt");
  options.add("queries", queries, kSize, "points after them, whose labels no model sees");
  options.add("noise", noise, kModerate, "standard deviation of the label noise");
  options.add("zeta", zeta, kModerate, "makes the input covariance I + zeta 11'");
  options.add("sphere", sphere, "scale every input to unit length");
}

double Regression::bytes_per_prompt() const {
  return static_cast<double>(Index{sizeof(float)} * ((examples + queries) * (dim + 2) + dim));
}

Record Regression::draw(const Draw& draw, const Tensor& w) const {
  const Index points = examples + queries;
  const Tensor x = draw.normals(Purpose::inputs, {points, dim});
  if (zeta > 0) {
    correlate(x.values<float>(), dim,
              draw.normals(Purpose::shared_factor, {points}).values<float>(), zeta);
  }
  for (Index first = 0; sphere && first < x.size(); first += dim) {
    float* point = &x.values<float>()[first];
    kernels<float>().scale(dim, 1 / std::sqrt(kernels<float>().dot(dim, point, point)), point);
  }
  const Tensor y_clean = clean_labels(x, w);
  Tensor y = y_clean;
  if (noise > 0) {
    y = draw.normals(Purpose::noise, {points});
    const float* clean = y_clean.values<float>().data();
    for (float& label : y.values<float>()) label = *clean++ + static_cast<float>(noise) * label;
  }
  return {Value::object({{"queries", queries}}),
          {{"x", x}, {"y", y}, {"y_clean", y_clean}, {"w", w}}};
}

}  // namespace iclab

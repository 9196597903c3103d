#include "tasks/regression/function_inputs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/memory.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

// x += sqrt(zeta) v 1, with one normal v per point.
void correlate(std::span<float> x, Index dim, std::span<const float> v, double zeta) {
  const auto root = static_cast<float>(std::sqrt(zeta));
  for (Index point = 0; point < std::ssize(v); ++point) {
    for (Index j = 0; j < dim; ++j) x[point * dim + j] += root * v[point];
  }
}

// Gram-Schmidt on rows [.., dim]: each loses its part along the first `spanned` rows before it, and
// gets unit length. Returns the lengths that they had.
std::vector<double> orthonormalise(std::vector<double>& rows, Index dim, Index spanned) {
  const auto& math = kernels<double>();
  std::vector<double> lengths;
  for (Index r = 0; r * dim < std::ssize(rows); ++r) {
    double* row = &rows[r * dim];
    lengths.push_back(std::sqrt(math.dot(dim, row, row)));
    for (Index k = 0; k < std::min(r, spanned); ++k)
      math.add_scaled(dim, -math.dot(dim, row, &rows[k * dim]), &rows[k * dim], row);
    math.scale(dim, 1 / std::sqrt(math.dot(dim, row, row)), row);
  }
  return lengths;
}

// Each query loses its part in the span of the examples, and keeps its length.
void make_queries_orthogonal(std::span<float> x, Index dim, Index examples) {
  std::vector<double> rows(x.begin(), x.end());
  const auto lengths = orthonormalise(rows, dim, examples);
  for (Index i = examples * dim; i < std::ssize(x); ++i)
    x[i] = static_cast<float>(lengths[i / dim] * rows[i]);
}

}  // namespace

void FunctionInputs::declare_sizes(Options& options) {
  options.add("dim", dim_, kSize, "numbers in an input");
  options.add("examples", examples_, kSizeOrZero, "labelled points in a prompt");
  options.add("queries", queries_, kSize, "points after them, whose labels no model sees");
}

void FunctionInputs::declare_distribution(Options& options) {
  options.add("zeta", zeta_, {0, 1e12}, "makes the input covariance I + zeta 11'");
  options.add("sphere", sphere_, "scale every input to unit length");
  options.add("shift", shift_,
              "examples in one orthant; queries orthogonal to the examples, or among them; inputs "
              "in half the dimensions, or with the variances 1 / i^2");
  options.add("input-scale", scale_, {1e-6, 1e6}, "multiplies the inputs");
}

void FunctionInputs::prepare(Index world_seed) {
  if (shift() == Shift::orthogonal && examples_ >= dim_) {
    throw UsageError(
        "no query is orthogonal to {} examples in {} dimensions; give --examples below --dim",
        examples_, dim_);
  }
  if (shift() == Shift::overlap && examples_ == 0)
    throw UsageError("--shift overlap needs at least one example");
  if (shift() != Shift::subspace && shift() != Shift::skewed) return;
  if (zeta_ > 0)
    throw UsageError("--zeta and --shift {} both set the covariance", name_of(shift()));

  const Index rank = shift() == Shift::skewed ? dim_ : std::max<Index>(1, dim_ / 2);
  require_memory(12 * static_cast<double>(rank * dim_), "the covariance", "lower --dim");
  const Tensor normals = Draw{.seed = world_seed}.normals(Purpose::features, {rank, dim_});
  root_.assign(normals.values<float>().begin(), normals.values<float>().end());
  orthonormalise(root_, dim_, rank);
  std::vector<double> variances(rank, 1);
  for (Index i = 0; shift() == Shift::skewed && i < rank; ++i) variances[i] = std::pow(i + 1, -2);
  const double unit =
      static_cast<double>(dim_) / std::accumulate(variances.begin(), variances.end(), 0.0);
  for (Index i = 0; i < rank; ++i)
    kernels<double>().scale(dim_, std::sqrt(unit * variances[i]), &root_[i * dim_]);
}

bool FunctionInputs::shifts_queries() const {
  return shift() == Shift::quadrants || shift() == Shift::orthogonal || shift() == Shift::overlap;
}

// In float64, so that a subspace is left only by the last rounding.
void FunctionInputs::transform(const Tensor& x) const {
  const Tensor white = x.converted(DType::f64);
  std::vector<double> shaped(x.size());
  kernels<double>().gemm({x.size() / dim_,
                          dim_,
                          std::ssize(root_) / dim_,
                          {white.values<double>().data(), dim_},
                          {root_.data(), dim_},
                          {shaped.data(), dim_}});
  std::ranges::transform(shaped, x.values<float>().begin(),
                         [](double value) { return static_cast<float>(value); });
}

void FunctionInputs::shift_queries(const Draw& draw, Index examples, const Tensor& x) const {
  const Index size = x.size() / draw.count;
  for (Index i = 0; i < draw.count; ++i) {
    const auto points = x.values<float>().subspan(i * size, size);
    Random random(draw.streams(Purpose::scramble), i);
    if (shift() == Shift::orthogonal) make_queries_orthogonal(points, dim_, examples);
    for (Index j = 0; shift() == Shift::quadrants && j < dim_; ++j) {
      const float sign = random.sign();
      for (Index k = j; k < examples * dim_; k += dim_) points[k] = std::copysign(points[k], sign);
    }
    for (Index t = examples; shift() == Shift::overlap && t < examples + queries_; ++t)
      std::copy_n(&points[random.below(examples) * dim_], dim_, &points[t * dim_]);
  }
}

Tensor FunctionInputs::draw(const Draw& draw, Stage stage) const {
  const Index points = stage.examples + queries_;
  Tensor x = draw.normals(Purpose::inputs, {points, dim_});
  const auto values = x.values<float>();
  if (zeta_ > 0)
    correlate(values, dim_, draw.normals(Purpose::shared_factor, {points}).values<float>(), zeta_);
  if (!root_.empty()) transform(x);
  for (Index first = 0; stage.active_dim < dim_ && first < x.size(); first += dim_)
    std::ranges::fill(values.subspan(first, dim_).subspan(stage.active_dim), 0);
  for (Index first = 0; sphere_ && first < x.size(); first += dim_) {
    float* point = &values[first];
    kernels<float>().scale(dim_, 1 / std::sqrt(kernels<float>().dot(dim_, point, point)), point);
  }
  if (scale_) kernels<float>().scale(x.size(), static_cast<float>(*scale_), values.data());
  if (shifts_queries()) shift_queries(draw, stage.examples, x);
  return x;
}

}  // namespace iclab

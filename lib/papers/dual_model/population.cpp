#include "papers/dual_model/population.h"

#include <cmath>

#include "core/error.h"
#include "core/memory.h"
#include "math/simd/kernels.h"
#include "papers/vector_math.h"

namespace iclab {

Population::Population(const Head& head, Index negatives)
    : values_(head.values), negatives_(negatives), mean_(values_.numbers.size()) {
  const Index tokens = values_.count();
  const Index size = values_.size;
  const double share = 1 / static_cast<double>(tokens);
  require_memory(sizeof(double) * static_cast<double>(tokens * tokens), "the population's kernel",
                 "lower --population");
  kernel_.reserve(tokens * tokens);
  std::vector<double> centre(size);  // what is taken from v on average
  for (Index p = 0; p < tokens; ++p) {
    if (negatives > 0) kernels<double>().add_scaled(size, share, values_[p].data(), centre.data());
    for (Index q = 0; q < tokens; ++q)
      kernel_.push_back(std::exp(head.scale * dot(head.keys[p], head.keys[q])));
  }
  double spread = 0;
  for (Index p = 0; p < tokens; ++p) {
    const auto a = std::span(mean_).subspan(p * size, size);
    for (Index i = 0; i < size; ++i) a[i] = share * (values_[p][i] - centre[i]);
    const double diagonal = kernel_[p * tokens + p];
    rho_ = std::max(rho_, length_of(values_[p]));
    kappa_ = std::max(kappa_, std::sqrt(diagonal));
    mean_diagonal_ += share * diagonal;
    spread += dot(a, a) / share;
    variance_ += dot(a, a) / share * diagonal;
  }
  kernel_mean_ = times_kernel(mean_);
  mean_norm_ = std::sqrt(dot(mean_, kernel_mean_));
  variance_ -= mean_norm_ * mean_norm_;
  if (negatives > 0) variance_ += spread * mean_diagonal_ / static_cast<double>(negatives);
  if (!std::isfinite(variance_ * variance_))
    throw UsageError("exp(k.k) is too large for float64 on these keys, so the bound says nothing");
  if (!(mean_norm_ > 0 && variance_ > 1e-12 * mean_norm_ * mean_norm_))
    throw UsageError("the population's tokens are all alike, or their values are zero");
}

std::vector<double> Population::times_kernel(const std::vector<double>& a) const {
  const Index tokens = values_.count();
  const Index size = values_.size;
  std::vector<double> product(a.size());
  kernels<double>().gemm(
      {tokens, size, tokens, {kernel_.data(), tokens}, {a.data(), size}, {product.data(), size}});
  return product;
}

Population::Sample Population::sample(Index size, Index repeats, Random random) const {
  const Index tokens = values_.count();
  const double share = 1 / static_cast<double>(size);
  std::vector<double> gap = mean_;  // becomes the a of M - M_hat
  const auto add = [&](Index key, double factor, Index value) {
    kernels<double>().add_scaled(values_.size, factor, values_[value].data(),
                                 &gap[key * values_.size]);
  };
  double trace = 0;
  for (Index i = 0, token = 0; i < size; ++i) {
    if (i % repeats == 0) token = random.below(tokens);
    trace += kernel_[token * tokens + token];
    add(token, -share, token);
    for (Index j = 0; j < negatives_; ++j)
      add(token, share / static_cast<double>(negatives_), random.below(tokens));
  }
  const double square = std::max(dot(gap, times_kernel(gap)), 0.0);
  // M_hat, along M and across it
  const double along = mean_norm_ - dot(gap, kernel_mean_) / mean_norm_;
  const double across = std::sqrt(std::max(square - std::pow(mean_norm_ - along, 2), 0.0));
  return {std::sqrt(square), 2 * mean_norm_ * std::pow(std::sin(std::atan2(across, along) / 2), 2),
          trace};
}

double Population::mean_square_gap(Index size) const {
  return variance_ / static_cast<double>(size);
}

double Population::gap_bound(const Sample& sample, Index size, double delta) const {
  const auto n = static_cast<double>(size);
  if (negatives_ == 0)  // by symmetrisation and McDiarmid
    return 2 * rho_ * std::sqrt(sample.trace) / n +
           3 * rho_ * kappa_ * std::sqrt(2 * std::log(2 / delta) / n);
  // by Jensen and McDiarmid
  return rho_ * std::sqrt(mean_diagonal_ * (4 + 1 / static_cast<double>(negatives_)) / n) +
         2 * rho_ * kappa_ * std::sqrt(2 * std::log(1 / delta) / n);
}

}  // namespace iclab

#include "baselines/linear/descent.h"

#include <cmath>
#include <numeric>

namespace iclab {
namespace {

double inverse_or_zero(double largest) { return largest > 0 ? 1 / largest : 0; }

}  // namespace

DescentPath::DescentPath(std::span<const double> gram, std::span<const double> correlation,
                         double rate)
    : spectrum_(symmetric_spectrum(gram, std::ssize(correlation))),
      rate_(rate == kAutoRate ? inverse_or_zero(spectrum_.values.back()) : rate) {
  for (std::size_t first = 0; first < gram.size(); first += correlation.size()) {
    along_.push_back(
        std::inner_product(correlation.begin(), correlation.end(), &spectrum_.vectors[first], 0.0));
  }
}

// Along an eigenvector of eigenvalue e, the steps multiply r by (1 - (1 - rate e)^steps) / e.
std::vector<double> DescentPath::after(double steps) const {
  const Index dim = std::ssize(along_);
  std::vector<double> w(dim);
  for (Index i = 0; i < dim; ++i) {
    const double e = spectrum_.values[i];
    const double removed = rate_ * e < 1 ? -std::expm1(steps * std::log1p(-rate_ * e))
                                         : 1 - std::pow(1 - rate_ * e, steps);
    const double gain = e != 0 ? removed / e : steps * rate_;
    for (Index j = 0; j < dim; ++j) w[j] += gain * along_[i] * spectrum_.vectors[i * dim + j];
  }
  return w;
}

std::vector<double> descend(std::span<const double> gram, std::span<const double> correlation,
                            Index steps, double rate) {
  const Index dim = std::ssize(correlation);
  // A decomposition costs about as much as this many steps.
  if (steps > 16 * dim)
    return DescentPath(gram, correlation, rate).after(static_cast<double>(steps));
  if (rate == kAutoRate) rate = inverse_or_zero(largest_eigenvalue(gram, dim));
  std::vector<double> w(dim);
  std::vector<double> direction(dim);
  for (Index step = 0; step < steps; ++step) {
    direction.assign(correlation.begin(), correlation.end());
    for (Index i = 0; i < dim; ++i) {
      for (Index j = 0; j < dim; ++j) direction[j] -= w[i] * gram[i * dim + j];
    }
    for (Index j = 0; j < dim; ++j) w[j] += rate * direction[j];
  }
  return w;
}

// With R = diag(r), the new inputs have the moments R C R and R r.
Examples preprocessed(const Examples& examples) {
  const Index dim = examples.dim;
  const std::vector<double>& r = examples.correlation;
  Examples result{examples.count, dim, nullptr, {}, examples.gram, r};
  for (Index i = 0; i < dim; ++i) {
    result.correlation[i] *= r[i];
    for (Index j = 0; j < dim; ++j) result.gram[i * dim + j] *= r[i] * r[j];
  }
  return result;
}

std::vector<double> preprocess_and_descend(const Examples& examples, Index steps, double rate) {
  const Examples inputs = preprocessed(examples);
  std::vector<double> w = descend(inputs.gram, inputs.correlation, steps, rate);
  for (Index j = 0; j < examples.dim; ++j) w[j] *= examples.correlation[j];
  return w;
}

void DescentEstimator::declare(Options& options) {
  options.add("steps", steps_, kCount, "steps of descent");
  Option& rate =
      options.add("rate", rate_, kPositive, "step size; auto is 1 / lambda_max per prompt");
  rate.set = [this, set_number = rate.set](const Value& value) {
    value == "auto" ? void(rate_ = kAutoRate) : set_number(value);
  };
  rate.get = [this, get_number = rate.get] {
    return rate_ == kAutoRate ? Value("auto") : get_number();
  };
}

std::vector<Knob> DescentEstimator::knobs(const DataScale& scale) const {
  std::vector<Knob> knobs;
  const double start = 1 / (16 * curvature(scale));
  if (!rate_) knobs.push_back({"rate", std::sqrt(2.0), start, start * 0x1p-30, start * 0x1p10});
  if (!steps_) knobs.push_back({"steps", 2, 16, 1, 4096});
  return knobs;
}

}  // namespace iclab

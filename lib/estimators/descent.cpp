#include "estimators/descent.h"

#include <cmath>
#include <numeric>

#include "estimators/linear_algebra.h"

namespace iclab {
namespace {

// Along an eigenvector of eigenvalue e, the steps multiply r by (1 - (1 - rate e)^steps) / e.
std::vector<double> descend_by_spectrum(std::span<const double> gram,
                                        std::span<const double> correlation, double steps,
                                        double rate) {
  const Index dim = std::ssize(correlation);
  const Spectrum spectrum = symmetric_spectrum(gram, dim);
  std::vector<double> w(dim);
  for (Index i = 0; i < dim; ++i) {
    const double e = spectrum.values[i];
    double gain = steps * rate;
    if (e != 0) {
      gain = (rate * e < 1 ? -std::expm1(steps * std::log1p(-rate * e))
                           : 1 - std::pow(1 - rate * e, steps)) /
             e;
    }
    const double* vector = &spectrum.vectors[i * dim];
    const double along =
        gain * std::inner_product(correlation.begin(), correlation.end(), vector, 0.0);
    for (Index j = 0; j < dim; ++j) w[j] += along * vector[j];
  }
  return w;
}

}  // namespace

std::vector<double> descend(std::span<const double> gram, std::span<const double> correlation,
                            Index steps, double rate) {
  const Index dim = std::ssize(correlation);
  if (rate == kAutoRate) {
    const double largest = largest_eigenvalue(gram, dim);
    rate = largest > 0 ? 1 / largest : 0;
  }
  // A decomposition costs about as much as this many steps.
  if (steps > 16 * dim)
    return descend_by_spectrum(gram, correlation, static_cast<double>(steps), rate);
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
std::vector<double> preprocess_and_descend(const Examples& examples, Index steps, double rate) {
  const Index dim = examples.dim;
  const std::vector<double>& r = examples.correlation;
  std::vector<double> gram = examples.gram;
  std::vector<double> correlation(dim);
  for (Index i = 0; i < dim; ++i) {
    correlation[i] = r[i] * r[i];
    for (Index j = 0; j < dim; ++j) gram[i * dim + j] *= r[i] * r[j];
  }
  std::vector<double> w = descend(gram, correlation, steps, rate);
  for (Index j = 0; j < dim; ++j) w[j] *= r[j];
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

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "baselines/estimator.h"
#include "math/linear_algebra.h"

namespace iclab {

// `steps` of w += rate (r - C w) from w = 0. A rate of kAutoRate is 1 / the largest eigenvalue of
// C.
inline constexpr double kAutoRate = 0;
std::vector<double> descend(std::span<const double> gram, std::span<const double> correlation,
                            Index steps, double rate);

// The same for many numbers of steps, from one decomposition of C.
class DescentPath {
 public:
  DescentPath(std::span<const double> gram, std::span<const double> correlation, double rate);
  std::vector<double> after(double steps) const;

 private:
  Spectrum spectrum_;
  std::vector<double> along_;  // r in the basis of the eigenvectors
  double rate_;
};

// The moments of the inputs r o x.
Examples preprocessed(const Examples& examples);

// Descent on the inputs r o x, as weights for the original inputs.
std::vector<double> preprocess_and_descend(const Examples& examples, Index steps, double rate);

// A linear estimator with the settings `steps` and `rate`.
class DescentEstimator : public LinearEstimator {
 public:
  void declare(Options& options) final;
  std::vector<Knob> knobs(const DataScale& scale) const final;

 protected:
  Index steps() const { return steps_.value(); }
  double rate() const { return rate_.value(); }
  // The size of a diagonal entry of the matrix that is descended on.
  virtual double curvature(const DataScale& scale) const = 0;

 private:
  std::optional<Index> steps_;
  std::optional<double> rate_;
};

}  // namespace iclab

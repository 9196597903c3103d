#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "baselines/estimator.h"

namespace iclab {

// A linear estimator with a penalty `lambda` on the loss averaged over the examples.
class PenalisedEstimator : public LinearEstimator {
 public:
  void declare(Options& options) final {
    options.add("lambda", lambda_, kNonNegative, "the penalty");
  }

  std::vector<Knob> knobs(const DataScale& scale) const final {
    if (lambda_) return {};
    const double start = penalty_unit(scale) / 8;
    return {{"lambda", 2, start, start * 0x1p-20, start * 0x1p20}};
  }

 protected:
  double lambda() const { return lambda_.value(); }
  // The size of what the penalty is set against; by default that of r.
  virtual double penalty_unit(const DataScale& scale) const { return std::sqrt(scale.x * scale.y); }

 private:
  std::optional<double> lambda_;
};

inline double soft_threshold(double value, double by) {
  return std::copysign(std::max(std::abs(value) - by, 0.0), value);
}

}  // namespace iclab

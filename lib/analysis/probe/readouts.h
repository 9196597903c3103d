#pragma once

#include <span>
#include <vector>

#include "core/index.h"

// The two linear maps that probes fit, each with an intercept that is not penalised.
namespace iclab {

struct AffineMap {
  Index inputs = 0;
  std::vector<double> weights;  // [outputs, inputs]
  std::vector<double> bias;     // [outputs]

  // [rows, inputs] to [rows, outputs]
  std::vector<double> apply(std::span<const double> x) const;
};

// Minimises the mean over rows of |W x + b - y|^2, plus penalty |W|^2. It keeps only sums.
class RidgeFit {
 public:
  RidgeFit(Index inputs, Index outputs);
  void add(std::span<const double> x, std::span<const double> y);
  Index rows() const { return rows_; }
  AffineMap solve(double penalty) const;

 private:
  Index inputs_;
  Index outputs_;
  Index rows_ = 0;
  std::vector<double> origin_;  // the first x; sums are about it, so that they do not cancel
  std::vector<double> xx_, yx_, x_sum_, y_sum_;
};

// Minimises the mean cross-entropy of softmax(W x + b), plus penalty |W|^2 / 2.
AffineMap fit_logistic(std::span<const double> x, std::span<const Index> classes, double penalty);

}  // namespace iclab

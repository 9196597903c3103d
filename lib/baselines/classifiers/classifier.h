#pragma once

#include <cmath>

#include "baselines/estimator.h"

namespace iclab {

// An estimator that separates two classes by the sign of a score. With two different labels among
// the examples, it predicts their mean under the weights sigmoid(score) and 1 - sigmoid(score).
// With more, which must be whole numbers, it predicts the one that scores best against the rest.
class Classifier : public Estimator {
 public:
  void predict(const Examples& examples, const double* inputs,
               std::span<double> predictions) const final;

 protected:
  // signs [examples.count] holds both +1 and -1. inputs [count, dim]. Returns [count].
  virtual std::vector<double> scores(const Examples& examples, std::span<const double> signs,
                                     const double* inputs, Index count) const = 0;
};

inline double sigmoid_of(double score) { return 1 / (1 + std::exp(-score)); }

}  // namespace iclab

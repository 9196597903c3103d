#pragma once

#include <cmath>
#include <span>

namespace iclab {

// Weights that are given as logarithms, held relative to the largest so that none overflows.
struct LogWeights {
  // Returns the new weight. If it is the largest, the weighted `sums` so far shrink to its scale.
  double add(double log_weight, std::span<double> sums) {
    if (log_weight > top) {
      const double shrink = std::exp(top - log_weight);
      for (double& sum : sums) sum *= shrink;
      total *= shrink;
      top = log_weight;
    }
    const double weight = std::exp(log_weight - top);
    total += weight;
    return weight;
  }

  double top = -HUGE_VAL;  // the logarithm of the largest
  double total = 0;
};

}  // namespace iclab

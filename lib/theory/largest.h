#pragma once

#include <cmath>

namespace iclab {

// Unlike std::max, it keeps a NaN, so that a claim cannot hold on one.
inline void keep_largest(double& largest, double value) {
  if (std::isnan(value) || value > largest) largest = value;
}

}  // namespace iclab

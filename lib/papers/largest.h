#pragma once

#include <cmath>
#include <span>

namespace iclab {

// Unlike std::max, it keeps a NaN, so that a claim cannot hold on one.
inline void keep_largest(double& largest, double value) {
  if (std::isnan(value) || value > largest) largest = value;
}

// The larger of 1 and the largest |value|, which differences are taken relative to.
inline double scale_of(std::span<const double> values) {
  double scale = 1;
  for (const double value : values) keep_largest(scale, std::abs(value));
  return scale;
}

// The largest difference so far, each relative to the scale of its `reference`.
struct LargestGap {
  double value = 0;

  void add(double gap) { keep_largest(value, gap); }
  void add(std::span<const double> measured, std::span<const double> reference) {
    const double scale = scale_of(reference);
    for (std::size_t i = 0; i < reference.size(); ++i)
      add(std::abs(measured[i] - reference[i]) / scale);
  }
};

// Past this a descent only amplifies its own rounding, and its prompt is left out.
inline constexpr double kDiverged = 1e30;

}  // namespace iclab

#pragma once

#include <cmath>
#include <span>

#include "math/simd/kernels.h"

namespace iclab {

// Over the length of a.
inline double dot(std::span<const double> a, std::span<const double> b) {
  return kernels<double>().dot(std::ssize(a), a.data(), b.data());
}

inline double length_of(std::span<const double> a) { return std::sqrt(dot(a, a)); }

// |a - b|, with no square that could overflow or vanish.
inline double distance_between(std::span<const double> a, std::span<const double> b) {
  double length = 0;
  for (std::size_t i = 0; i < a.size(); ++i) length = std::hypot(length, a[i] - b[i]);
  return length;
}

// y += factor x, over the length of x
inline void add_scaled(std::span<double> y, double factor, std::span<const double> x) {
  for (std::size_t i = 0; i < x.size(); ++i) y[i] += factor * x[i];
}

}  // namespace iclab

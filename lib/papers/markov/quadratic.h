#pragma once

#include <span>
#include <string>
#include <vector>

#include "papers/vector_math.h"

namespace iclab::markov {

using Vector = std::vector<double>;

// Of a square matrix.
Vector product(std::span<const double> matrix, std::span<const double> x);

// f(X) = X'HX - 2 h'X + c, with H positive semidefinite.
struct Quadratic {
  Vector curvature;  // H, [size, size]
  Vector pull;       // h, [size]
  double constant = 0;

  // |X - centre|^2
  static Quadratic squared_distance_from(const Vector& centre);

  Index size() const { return std::ssize(pull); }
  double value(std::span<const double> x) const;
  // An estimate of what rounding in H, h and c does to value(x).
  double rounding(std::span<const double> x) const;
};

// Eigenvalues of H below this share of the largest are rounding, and count as 0.
inline constexpr double kRankCutoff = 1e-13;

struct Minimiser {
  Vector x;  // the pseudo-inverse of H, times h
  Index rank = 0;
  double condition = 1;  // over the eigenvalues that are kept

  bool is_unique() const { return rank == std::ssize(x); }
  // What to tell the user if it is not.
  std::string singularity() const;
};
Minimiser minimise(const Quadratic& f);

}  // namespace iclab::markov

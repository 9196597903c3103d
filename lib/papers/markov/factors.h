#pragma once

#include <algorithm>

#include "papers/markov/quadratic.h"

// One head of linear self-attention predicts b' G A x_q, where G is the mean of z z' over the
// examples, b is the last row of P and A is the first d columns of Q. That is X . (x_q kron g),
// with g the upper triangle of G, for the coefficients X = phi(b, A).
namespace iclab::markov {

// Where things are in X, which has a block for each coordinate of x_q.
struct Coefficients {
  Index dim;

  Index width() const { return dim + 1; }
  Index pairs() const { return width() * (width() + 1) / 2; }
  Index size() const { return dim * pairs(); }
  // The place of G_ik in g, which lists the triangle row by row.
  Index pair(Index i, Index k) const {
    const auto [low, high] = std::minmax(i, k);
    return low * width() - low * (low + 1) / 2 + high;
  }
  Index at(Index block, Index i, Index k) const { return block * pairs() + pair(i, k); }
};

struct Factors {
  Vector b;  // [d + 1]
  Vector a;  // [d, d + 1]: the columns of A

  Index dim() const { return std::ssize(b) - 1; }
};

// X[j, (i, i)] = b_i A_ij, and X[j, (i, k)] = b_i A_kj + b_k A_ij.
Vector phi(const Factors& factors);
Vector phi(std::span<const Factors> heads);

// The same phi, with |b| = |A| and the largest entry of b positive. For d = 1, a and b can also be
// swapped; as in the paper's mapping, b is the one that leans more on x.
Factors balanced(Factors factors);

// d + 1 heads give any X, with b the unit vectors.
std::vector<Factors> one_head_per_row(const Vector& x, Index dim);

// The exact-recovery test, which takes polynomial time.
struct Recovery {
  Factors factors;
  double residual = 0;           // |phi(factors) - X|
  double relative_residual = 0;  // over |X|

  bool is_exact() const { return relative_residual <= kTolerance; }
  static constexpr double kTolerance = 1e-12;
};
Recovery recover(const Vector& x, Index dim);

// If X = phi(b, A), then b is one of these, up to its scale: two for each block that is not 0.
std::vector<Vector> candidates_for_b(const Vector& x, Index dim);

// For d = 1, real weights can give X exactly when this discriminant is not negative.
inline double discriminant(const Vector& x) { return x[1] * x[1] - 4 * x[0] * x[2]; }

}  // namespace iclab::markov

#pragma once

#include "papers/dual_model/head.h"

namespace iclab {

// Finitely many tokens, sampled with replacement, so that every expectation is exact. With
// Z = v phi(k)', the dual model's loss is -<W, M> for M = E Z, and -<W, M_hat> on a sample. With K
// negatives, the mean of K independent values is taken from each v. A matrix sum_p a_p phi(k_p)' is
// held as its a, and its norm comes from the exact kernel.
class Population {
 public:
  Population(const Head& head, Index negatives);

  struct Sample {
    double gap;     // eps = |M_hat - M|
    double excess;  // of the sample's minimiser in the unit ball, over the best
    double trace;   // Tr K_S
  };
  // Each token that is drawn fills `repeats` places, which breaks independence unless that is 1.
  Sample sample(Index size, Index repeats, Random random) const;

  Index tokens() const { return values_.count(); }
  double mean_norm() const { return mean_norm_; }  // |M|
  double value_bound() const { return rho_; }
  Index value_size() const { return values_.size; }
  double mean_square_gap(Index size) const;  // E eps^2
  // What eps stays below with probability 1 - delta.
  double gap_bound(const Sample& sample, Index size, double delta) const;

 private:
  std::vector<double> times_kernel(const std::vector<double>& a) const;

  Vectors values_;
  Index negatives_;
  std::vector<double> kernel_;       // [tokens, tokens]
  std::vector<double> mean_;         // the a of M, [tokens, size]
  std::vector<double> kernel_mean_;  // the kernel times that
  double mean_norm_ = 0;
  double rho_ = 0;            // the largest |v|
  double kappa_ = 0;          // the root of the largest Kf(k, k)
  double mean_diagonal_ = 0;  // E Kf(k, k)
  double variance_ = 0;       // N E eps^2
};

}  // namespace iclab

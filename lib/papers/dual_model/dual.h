#pragma once

#include <span>
#include <vector>

#include "papers/dual_model/head.h"

// The dual model f(z) = W phi(z) of one head at one query, and its training. It shares no
// arithmetic with the engine that it is held against.
namespace iclab {

// Kernels are not kept in logarithms here, and those of trained models pass the range of float64.
using Wide = long double;

// Where W lives. With random features it is a matrix [outputs, m]. With the exact kernel, phi has
// no end, and W = sum_j c_j phi(k_j)' is held as its coefficients [outputs, keys].
class FeatureSpace {
 public:
  // `directions` are those of the random features, and empty for the exact kernel.
  FeatureSpace(const Head& head, const Vectors& directions);

  Index size() const { return size_; }
  // row += factor * phi(key)
  void add_key(std::span<Wide> row, Wide factor, Index key) const;
  // row . phi(query)
  Wide apply(std::span<const Wide> row, Index query) const;
  Wide kernel(Index key, Index query) const { return kernel_[query * keys_ + key]; }

 private:
  Index keys_;
  Index size_;
  std::vector<Wide> kernel_;                         // [queries, keys]
  std::vector<Wide> key_features_, query_features_;  // [tokens, m]
};

// With D the sum of the query's kernel over all its keys, and a target t_j for each key:
//   W_0  = (1 / D) sum over the query side of t_j phi(k_j)'
//   L(W) = -(1 / (eta D)) sum over the demonstrations of t_i' W phi(k_i) + (alpha / (2 eta)) |W|^2
// The target is the key's value, less beta times the mean value of its negative samples.
class DualModel {
 public:
  DualModel(const FeatureSpace& space, const Vectors& targets,
            std::span<const Index> demonstrations, std::span<const Index> query_side, Index query,
            double rate);

  // One step of gradient descent on the terms of these demonstrations, and the penalty `alpha`.
  void step(std::span<const Index> examples, double alpha);

  Wide normaliser() const { return normaliser_; }  // D
  std::vector<Wide> weights() const;               // W, [outputs, space.size()]
  std::vector<double> predict(Index query) const;  // W phi(q)
  // factor (W - W_0) phi(q), where W_0 has decayed as W has.
  std::vector<double> predict_by_update(Index query, Wide factor) const;

 private:
  std::vector<double> applied(std::span<const Wide> matrix, Index query, Wide factor) const;
  void add_outer(std::span<Wide> matrix, Wide factor, Index key) const;

  const FeatureSpace& space_;
  const Vectors& targets_;
  Wide rate_;
  Wide normaliser_ = 0;
  std::vector<Wide> start_, update_;  // W is their sum; apart, so that W - W_0 does not cancel
};

}  // namespace iclab

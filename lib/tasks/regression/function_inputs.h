#pragma once

#include <optional>

#include "tasks/task.h"

namespace iclab {

enum class Shift { none, quadrants, orthogonal, overlap, subspace, skewed };
inline std::vector<std::string> names_of(Shift /*shift*/) {
  return {"none", "quadrants", "orthogonal", "overlap", "subspace", "skewed"};
}

// The sizes of a prompt, which a curriculum makes smaller at first.
struct Stage {
  Index active_dim;  // the other coordinates are 0
  Index examples;
};

// The inputs of a function class: N(0, I + zeta 11'), or one of the shifts of Garg et al.
class FunctionInputs {
 public:
  FunctionInputs(Index dim, Index examples) : dim_(dim), examples_(examples) {}
  void declare_sizes(Options& options);
  void declare_distribution(Options& options);
  void prepare(Index world_seed);

  Index dim() const { return dim_; }
  Index queries() const { return queries_; }
  Stage full_size() const { return {dim_, examples_}; }
  Shift shift() const { return shift_.value_or(Shift::none); }
  // Whether the shift lies in how the queries relate to the examples.
  bool shifts_queries() const;

  // [count, examples + queries, dim]
  Tensor draw(const Draw& draw, Stage stage) const;

 private:
  void transform(const Tensor& x) const;
  void shift_queries(const Draw& draw, Index examples, const Tensor& x) const;

  Index dim_;
  Index examples_;
  Index queries_ = 1;
  double zeta_ = 0;
  bool sphere_ = false;
  std::optional<Shift> shift_;
  std::optional<double> scale_;
  std::vector<double> root_;  // [rank, dim], with root' root the covariance
};

}  // namespace iclab

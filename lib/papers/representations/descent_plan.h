#pragma once

#include "io/records/prompt_views.h"
#include "tasks/regression/feature_map.h"

namespace iclab {

// The gradient descent that a ridge decoder runs at every point, from w = 0. After n examples,
//   w -= (rate / tokens(n)) (sum over the examples of (w.f_j - y_j) f_j + penalty_at(n) w)
struct DescentPlan {
  void declare(Options& options);  // as a decoder stores it

  // The tokens up to that point, by which attention divides.
  double tokens(Index n) const { return static_cast<double>(is_dynamical ? n + 1 : 2 * n + 1); }
  double penalty_at(Index n) const { return penalty + lambda * static_cast<double>(n); }
  // The largest rate at which no step overshoots, if no |f| is above `bound`.
  double safe_rate(double bound) const;
  bool is_safe(double bound, Index examples) const;
  // The share of the distance to ridge that a safe step is sure to remove, at every point.
  double contraction(Index examples) const;

  bool is_dynamical = false;
  Index steps = 0;
  double rate = 0;
  double penalty = 0;
  double lambda = 0;
};

// Both are [length, label_dim], computed from the formulas with no transformer.
std::vector<double> descend_directly(const DescentPlan& plan, std::span<const double> features,
                                     const Prompt<double>& prompt);
struct RidgeSolution {
  std::vector<double> predictions;
  double feature_norm = 0;  // the largest |f|
  double weight_norm = 0;   // the largest |w| over the points and the label's coordinates
};
RidgeSolution solve_ridge(const DescentPlan& plan, std::span<const double> features,
                          const Prompt<double>& prompt);

}  // namespace iclab

#include "papers/representations/descent_plan.h"

#include <algorithm>
#include <cmath>

#include "baselines/baselines.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

// The predictions w.f at every point and coordinate, for w = fit(examples).
template <class Fit>
std::vector<double> predict_on_features(std::span<const double> features, Prompt<double> prompt,
                                        const Fit& fit) {
  prompt.x = features.data();
  prompt.dim = std::ssize(features) / prompt.length;
  ExampleWalk walk(prompt);
  std::vector<double> predictions(prompt.length * prompt.label_dim);
  for (Index t = 0; t < prompt.length; ++t) {
    const Index seen = std::min(t, prompt.examples);
    for (Index c = 0; seen > 0 && c < prompt.label_dim; ++c) {
      predictions[t * prompt.label_dim + c] = kernels<double>().dot(
          prompt.dim, fit(walk.after(seen, c)).data(), &features[t * prompt.dim]);
    }
  }
  return predictions;
}

double largest_norm(std::span<const double> rows, Index size) {
  double square = 0;
  for (Index i = 0; i < std::ssize(rows); i += size)
    square = std::max(square, kernels<double>().dot(size, &rows[i], &rows[i]));
  return std::sqrt(square);
}

}  // namespace

void DescentPlan::declare(Options& options) {
  options.add("steps", steps, kCount, "");
  options.add("rate", rate, kPositive, "");
  options.add("penalty", penalty, kNonNegative, "");
  options.add("lambda", lambda, kNonNegative, "");
}

double DescentPlan::safe_rate(double bound) const {
  return is_dynamical ? 1 / (bound * bound + lambda + penalty)
                      : 2 / (bound * bound + lambda + 2 * penalty);
}

// F'F + c I has its eigenvalues in c .. n bound^2 + c. Both ratios are monotone in n.
bool DescentPlan::is_safe(double bound, Index examples) const {
  const auto step_at = [&](Index n) {
    return rate * (static_cast<double>(n) * bound * bound + penalty_at(n)) / tokens(n);
  };
  return examples == 0 || std::max(step_at(1), step_at(examples)) <= 1;
}

double DescentPlan::contraction(Index examples) const {
  const Index last = std::max<Index>(examples, 1);
  return rate * std::min(penalty_at(1) / tokens(1), penalty_at(last) / tokens(last));
}

std::vector<double> descend_directly(const DescentPlan& plan, std::span<const double> features,
                                     const Prompt<double>& prompt) {
  return predict_on_features(features, prompt, [&](const Examples& e) {
    const auto n = static_cast<double>(e.count);
    std::vector<double> w(e.dim);
    std::vector<double> gradient(e.dim);
    for (Index step = 0; step < plan.steps; ++step) {
      for (Index j = 0; j < e.dim; ++j) {
        const double fitted = kernels<double>().dot(e.dim, &e.gram[j * e.dim], w.data());
        gradient[j] = n * (fitted - e.correlation[j]) + plan.penalty_at(e.count) * w[j];
      }
      kernels<double>().add_scaled(e.dim, -plan.rate / plan.tokens(e.count), gradient.data(),
                                   w.data());
    }
    return w;
  });
}

RidgeSolution solve_ridge(const DescentPlan& plan, std::span<const double> features,
                          const Prompt<double>& prompt) {
  RidgeSolution solution{{}, largest_norm(features, std::ssize(features) / prompt.length)};
  solution.predictions = predict_on_features(features, prompt, [&](const Examples& e) {
    std::vector<double> w =
        ridge_weights(e, plan.penalty_at(e.count) / static_cast<double>(e.count));
    solution.weight_norm = std::max(solution.weight_norm, largest_norm(w, e.dim));
    return w;
  });
  return solution;
}

}  // namespace iclab

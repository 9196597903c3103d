#include "analysis/probe/readouts.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/memory.h"
#include "math/linear_algebra.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

// c [m, n] += scale a' b, for a [rows, m] and b [rows, n].
void add_cross_products(std::span<const double> a, std::span<const double> b, Index rows,
                        std::span<double> c, double scale = 1) {
  const Index m = std::ssize(a) / rows;
  const Index n = std::ssize(b) / rows;
  const Strided<double> sums{c.data(), n};
  kernels<double>().gemm({m, n, rows, {a.data(), 1, m}, {b.data(), n}, sums, sums, scale});
}

std::vector<double> shifted(std::span<const double> x, std::span<const double> origin) {
  std::vector<double> result(x.begin(), x.end());
  for (std::size_t first = 0; first < x.size(); first += origin.size()) {
    kernels<double>().add_scaled(std::ssize(origin), -1, origin.data(), &result[first]);
  }
  return result;
}

// Solves (matrix + penalty I) w = each row of `sides` in place. Where rounding swamps the penalty,
// it is raised until the matrix is positive definite.
void solve_penalised(const std::vector<double>& matrix, Index n, double penalty,
                     std::span<double> sides) {
  for (; std::isfinite(penalty); penalty *= 100) {
    std::vector<double> factor = matrix;
    for (Index j = 0; j < n; ++j) factor[j * (n + 1)] += penalty;
    if (solve_positive_definite(factor, n, sides)) return;
  }
  std::ranges::fill(sides, NAN);
}

// Makes a map that was fitted to x - origin apply to x.
void move_origin(AffineMap& map, std::span<const double> origin) {
  for (Index k = 0; k < std::ssize(map.bias); ++k) {
    map.bias[k] -= kernels<double>().dot(map.inputs, &map.weights[k * map.inputs], origin.data());
  }
}

}  // namespace

std::vector<double> AffineMap::apply(std::span<const double> x) const {
  const Index rows = std::ssize(x) / inputs;
  const Index outputs = std::ssize(bias);
  std::vector<double> y(rows * outputs);
  kernels<double>().gemm({rows,
                          outputs,
                          inputs,
                          {x.data(), inputs},
                          {weights.data(), 1, inputs},
                          {y.data(), outputs},
                          {bias.data(), 0}});
  return y;
}

RidgeFit::RidgeFit(Index inputs, Index outputs)
    : inputs_(inputs), outputs_(outputs), x_sum_(inputs), y_sum_(outputs) {
  require_memory(3.0 * sizeof(double) * static_cast<double>(inputs * (inputs + outputs)), "a probe",
                 "probe a narrower hook");
  xx_.resize(inputs * inputs);
  yx_.resize(outputs * inputs);
}

void RidgeFit::add(std::span<const double> x, std::span<const double> y) {
  const Index rows = std::ssize(x) / inputs_;
  if (rows == 0) return;
  if (rows_ == 0) origin_.assign(x.begin(), x.begin() + inputs_);
  rows_ += rows;
  const auto near = shifted(x, origin_);
  add_cross_products(near, near, rows, xx_);
  add_cross_products(y, near, rows, yx_);
  kernels<double>().add_column_sums(rows, inputs_, near.data(), x_sum_.data());
  kernels<double>().add_column_sums(rows, outputs_, y.data(), y_sum_.data());
}

AffineMap RidgeFit::solve(double penalty) const {
  const double share = 1 / static_cast<double>(rows_);
  std::vector<double> covariance = xx_;
  AffineMap map{inputs_, yx_, y_sum_};
  add_cross_products(x_sum_, x_sum_, 1, covariance, -share);
  add_cross_products(y_sum_, x_sum_, 1, map.weights, -share);
  solve_penalised(covariance, inputs_, penalty / share, map.weights);
  kernels<double>().scale(outputs_, share, map.bias.data());
  std::vector<double> mean = origin_;
  kernels<double>().add_scaled(inputs_, share, x_sum_.data(), mean.data());
  move_origin(map, mean);
  return map;
}

namespace {

// Nesterov's method with restarts. For centred x the Hessian is at most covariance / 2 + penalty
// (Boehning's bound), so a step by that matrix needs no rate and does not depend on the scale of x.
AffineMap fit_every_class(std::span<const double> x, std::span<const Index> classes,
                          double penalty) {
  constexpr int kMostSteps = 400;
  constexpr double kSettled = 1e-12;  // gradient . step, about twice the loss that is still to gain
  const Kernels<double>& k = kernels<double>();
  const Index rows = std::ssize(classes);
  const Index inputs = std::ssize(x) / rows;
  const Index outputs = *std::ranges::max_element(classes) + 1;
  const double share = 1 / static_cast<double>(rows);
  require_memory(3.0 * sizeof(double) * static_cast<double>(outputs * (rows + inputs)),
                 "a logistic probe", "use --as numbers");
  std::vector<double> mean(inputs);
  k.add_column_sums(rows, inputs, x.data(), mean.data());
  k.scale(inputs, share, mean.data());
  const auto centred = shifted(x, mean);
  std::vector<double> bound(inputs * inputs);
  add_cross_products(centred, centred, rows, bound, share / 2);
  AffineMap inverse{inputs, std::vector<double>(inputs * inputs), std::vector<double>(inputs)};
  for (Index j = 0; j < inputs; ++j) inverse.weights[j * (inputs + 1)] = 1;
  solve_penalised(bound, inputs, penalty, inverse.weights);

  AffineMap map{inputs, std::vector<double>(outputs * inputs), std::vector<double>(outputs)};
  AffineMap ahead = map;
  std::vector<double> errors(rows * outputs);
  for (int step = 0, since_restart = 0; step < kMostSteps; ++step, ++since_restart) {
    k.softmax({rows, outputs}, ahead.apply(centred).data(), errors.data(), nullptr);
    for (Index r = 0; r < rows; ++r) errors[r * outputs + classes[r]] -= 1;
    std::vector<double> gradient = ahead.weights;
    k.scale(std::ssize(gradient), penalty, gradient.data());
    add_cross_products(errors, centred, rows, gradient, share);
    std::vector<double> bias_gradient(outputs);
    k.add_column_sums(rows, outputs, errors.data(), bias_gradient.data());
    const auto direction = inverse.apply(gradient);

    const AffineMap before = std::exchange(map, ahead);
    k.add_scaled(std::ssize(direction), -1, direction.data(), map.weights.data());
    k.add_scaled(outputs, -2 * share, bias_gradient.data(), map.bias.data());
    const double gain =
        k.dot(std::ssize(direction), direction.data(), gradient.data()) +
        2 * share * share * k.dot(outputs, bias_gradient.data(), bias_gradient.data());
    if (!(gain > kSettled)) break;
    const auto moved = shifted(map.weights, before.weights);
    if (k.dot(std::ssize(moved), moved.data(), gradient.data()) > 0) since_restart = 0;
    const double momentum = since_restart / (since_restart + 3.0);
    ahead = map;
    k.add_scaled(std::ssize(moved), momentum, moved.data(), ahead.weights.data());
    k.add_scaled(outputs, momentum, shifted(map.bias, before.bias).data(), ahead.bias.data());
  }
  move_origin(map, mean);
  return map;
}

}  // namespace

// Only the classes that occur are fitted: of a vocabulary's ids, those are few.
AffineMap fit_logistic(std::span<const double> x, std::span<const Index> classes, double penalty) {
  std::vector<Index> seen(classes.begin(), classes.end());
  std::ranges::sort(seen);
  seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
  std::vector<Index> places;
  for (const Index c : classes) places.push_back(std::ranges::lower_bound(seen, c) - seen.begin());
  const AffineMap fitted = fit_every_class(x, places, penalty);

  const Index inputs = fitted.inputs;
  const Index outputs = seen.back() + 1;
  require_memory(sizeof(double) * static_cast<double>(outputs) * static_cast<double>(inputs),
                 "a logistic probe", "use --as numbers");
  AffineMap map{inputs, std::vector<double>(outputs * inputs), std::vector(outputs, -HUGE_VAL)};
  for (Index i = 0; i < std::ssize(seen); ++i) {
    std::copy_n(&fitted.weights[i * inputs], inputs, &map.weights[seen[i] * inputs]);
    map.bias[seen[i]] = fitted.bias[i];
  }
  return map;
}

}  // namespace iclab

// For a fixed b, phi is linear in A, so the best A is a linear solve. What is left is a function of
// the direction of b, with several local minima, which BFGS descends from each start.
#include "papers/markov/search.h"

#include <cmath>

#include "math/linear_algebra.h"

namespace iclab::markov {
namespace {

struct Point {
  Factors factors;
  double value = HUGE_VAL;
  Vector slope{};  // in b
};

// phi = L(b) A. Returns L'M for M [size of X, columns].
Vector pulled_back(const Vector& b, std::span<const double> matrix, Index columns) {
  const Coefficients layout{std::ssize(b) - 1};
  Vector result(layout.dim * layout.width() * columns);
  for (Index row = 0; row < layout.dim * layout.width(); ++row) {
    for (Index i = 0; i < layout.width(); ++i) {
      const Index source = layout.at(row / layout.width(), i, row % layout.width());
      add_scaled(std::span(result).subspan(row * columns), b[i],
                 matrix.subspan(source * columns, columns));
    }
  }
  return result;
}

Vector transposed(const Vector& matrix, Index rows) {
  const Index columns = std::ssize(matrix) / rows;
  Vector result(matrix.size());
  for (Index i = 0; i < rows; ++i) {
    for (Index k = 0; k < columns; ++k) result[k * rows + i] = matrix[i * columns + k];
  }
  return result;
}

// Solves (L'HL) A = L'h. A is then stationary, so the slope in b needs no derivative of it.
Point best_at(const Quadratic& f, const Vector& b) {
  const Coefficients layout{std::ssize(b) - 1};
  const Index unknowns = layout.dim * layout.width();
  Point point{{b, pulled_back(b, f.pull, 1)}};
  Vector normal =
      pulled_back(b, transposed(pulled_back(b, f.curvature, f.size()), unknowns), unknowns);
  point.slope.resize(b.size());
  if (!solve_positive_definite(normal, unknowns, point.factors.a)) return point;
  const Vector x = phi(point.factors);
  Vector residual = product(f.curvature, x);
  add_scaled(residual, -1, f.pull);
  point.value = dot(x, residual) - dot(x, f.pull) + f.constant;
  for (Index i = 0; i < layout.width(); ++i) {
    for (Index n = 0; n < unknowns; ++n) {
      point.slope[i] +=
          2 * point.factors.a[n] * residual[layout.at(n / layout.width(), i, n % layout.width())];
    }
  }
  return point;
}

// The BFGS update of an inverse Hessian. Where f is concave, steps grow instead.
void learn_curvature(Vector& inverse, const Point& from, const Point& to) {
  Vector s = to.factors.b;
  Vector y = to.slope;
  add_scaled(s, -1, from.factors.b);
  add_scaled(y, -1, from.slope);
  const double sy = dot(s, y);
  if (!(sy > 0)) return add_scaled(inverse, 1, inverse);
  const Vector hy = product(inverse, y);
  const double along = 1 + dot(y, hy) / sy;
  for (std::size_t i = 0; i < s.size(); ++i) {
    for (std::size_t k = 0; k < s.size(); ++k)
      inverse[i * s.size() + k] += (along * s[i] * s[k] - hy[i] * s[k] - s[i] * hy[k]) / sy;
  }
}

// BFGS with backtracking, until it stalls or b has grown so that its scale spoils the steps.
Point run_bfgs(const Quadratic& f, Vector b) {
  constexpr int kMostSteps = 200;
  constexpr double kLongestStep = 0.5;
  const double length = length_of(b);
  for (double& value : b) value /= length;
  Point point = best_at(f, b);
  Vector inverse(b.size() * b.size());
  for (std::size_t i = 0; i < b.size(); ++i)
    inverse[i * b.size() + i] = 0.1 / length_of(point.slope);
  for (int step = 0; step < kMostSteps && dot(point.factors.b, point.factors.b) < 4; ++step) {
    const Vector direction = product(inverse, point.slope);
    const double gain = dot(direction, point.slope);
    double rate = std::min(1.0, kLongestStep / length_of(direction));
    Point next;
    for (; !(next.value < point.value); rate /= 4) {
      if (!(rate * gain > 1e-16 * f.constant)) return point;
      b = point.factors.b;
      add_scaled(b, -rate, direction);
      next = best_at(f, b);
    }
    learn_curvature(inverse, point, next);
    point = next;
  }
  return point;
}

Point descend(const Quadratic& f, const Vector& start) {
  constexpr int kMostRestarts = 10;
  Point point = run_bfgs(f, start);
  for (int restart = 0; restart < kMostRestarts; ++restart) {
    const Point next = run_bfgs(f, point.factors.b);
    const bool has_stalled = !(next.value < point.value - 1e-12 * f.constant);
    if (next.value < point.value) point = next;
    if (has_stalled) break;
  }
  return point;
}

// For d = 1, real weights are the X with X'JX >= 0, where X'JX is the discriminant. For any t >= 0
// that leaves H - tJ positive definite, none has f below c - h'(H - tJ)^-1 h. At the global minimum
// HX - h = t JX, and with that t the bound is met.
bool duality_proves(const Quadratic& f, const Vector& x) {
  const Vector j{0, 0, -2, 0, 1, 0, -2, 0, 0};
  const Vector normal = product(j, x);
  Vector residual = product(f.curvature, x);
  add_scaled(residual, -1, f.pull);
  const double t = std::max(0.0, dot(residual, normal) / dot(normal, normal));
  Vector shifted = f.curvature;
  add_scaled(shifted, -t, j);
  Vector solution = f.pull;
  return solve_positive_definite(shifted, 3, solution) &&
         f.value(x) - (f.constant - dot(f.pull, solution)) <= 1e-10 * f.constant;
}

// Along a direction that H does not see, a search would run off until rounding decides its value.
// A trace of |X|^2 stops that, and changes a minimum that exists only in the second order.
Quadratic with_ridge(Quadratic f) {
  double trace = 0;
  for (Index i = 0; i < f.size(); ++i) trace += f.curvature[i * f.size() + i];
  for (Index i = 0; i < f.size(); ++i) f.curvature[i * f.size() + i] += kRankCutoff * trace;
  return f;
}

}  // namespace

Found search_factors(const Quadratic& f, const std::vector<Vector>& starts, ThreadPool& pool,
                     Progress& progress) {
  const Quadratic bounded = with_ridge(f);
  const Index count = std::ssize(starts);
  std::vector<Point> ends(count);
  const Index at_once = 8 * pool.size();
  for (Index first = 0; first < count; first += at_once) {
    progress.update("starts", first, count, {});
    pool.run(std::min(at_once, count - first), [&](Index i, Index /*thread*/) {
      ends[first + i] = descend(bounded, starts[first + i]);
    });
  }
  const Point& best = *std::ranges::min_element(ends, {}, &Point::value);
  const auto is_as_good = [&](const Point& end) { return end.value <= best.value + 1e-9; };
  return {balanced(best.factors), count, std::ranges::count_if(ends, is_as_good),
          best.factors.dim() == 1 && duality_proves(f, phi(best.factors))};
}

}  // namespace iclab::markov

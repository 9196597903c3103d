#include "papers/markov/factors.h"

#include <cmath>

#include "math/linear_algebra.h"

namespace iclab::markov {
namespace {

double largest_entry(const Vector& x) {
  return std::ranges::max(x, {}, [](double value) { return std::abs(value); });
}

Vector divided(Vector x, double divisor) {
  for (double& value : x) value /= divisor;
  return x;
}

// The A that brings phi(b, A) nearest to X. Each column is a least-squares problem of its own.
Factors nearest_with(const Vector& b, const Vector& x) {
  const Coefficients layout{std::ssize(b) - 1};
  const Index width = layout.width();
  Vector normal(width * width);
  Factors factors{b, Vector(layout.dim * width)};
  for (Index k = 0; k < width; ++k) {
    for (Index i = 0; i < width; ++i) {
      normal[k * width + i] = i == k ? dot(b, b) : b[i] * b[k];
      for (Index j = 0; j < layout.dim; ++j)
        factors.a[j * width + k] += b[i] * x[layout.at(j, i, k)];
    }
  }
  solve_positive_definite(normal, width, factors.a);
  return factors;
}

}  // namespace

Vector phi(const Factors& factors) {
  const Coefficients layout{factors.dim()};
  Vector x(layout.size());
  for (Index j = 0; j < layout.dim; ++j) {
    for (Index i = 0; i < layout.width(); ++i) {
      for (Index k = 0; k < layout.width(); ++k)
        x[layout.at(j, i, k)] += factors.b[i] * factors.a[j * layout.width() + k];
    }
  }
  return x;
}

Vector phi(std::span<const Factors> heads) {
  Vector x = phi(heads.front());
  for (const Factors& head : heads.subspan(1)) add_scaled(x, 1, phi(head));
  return x;
}

Factors balanced(Factors factors) {
  if (factors.dim() == 1 &&
      std::abs(factors.a[0] * factors.b[1]) > std::abs(factors.a[1] * factors.b[0]))
    std::swap(factors.a, factors.b);
  const double ratio = dot(factors.b, factors.b) / dot(factors.a, factors.a);
  if (!std::isnormal(ratio)) return factors;
  const double scale = std::copysign(std::pow(ratio, 0.25), largest_entry(factors.b));
  return {divided(factors.b, scale), divided(factors.a, 1 / scale)};
}

std::vector<Factors> one_head_per_row(const Vector& x, Index dim) {
  const Coefficients layout{dim};
  std::vector<Factors> heads(layout.width(),
                             {Vector(layout.width()), Vector(dim * layout.width())});
  for (Index i = 0; i < layout.width(); ++i) {
    heads[i].b[i] = 1;
    for (Index j = 0; j < dim; ++j) {
      for (Index k = i; k < layout.width(); ++k)
        heads[i].a[j * layout.width() + k] = x[layout.at(j, i, k)];
    }
  }
  return heads;
}

// A block, as a symmetric matrix, is (b a' + a b') / 2 = u u' - v v' with u, v = (b +- a) / 2. So u
// and v are its extreme eigenvectors, scaled, and b is along u + v or u - v.
std::vector<Vector> candidates_for_b(const Vector& x, Index dim) {
  const Coefficients layout{dim};
  const Index width = layout.width();
  std::vector<Vector> candidates;
  for (Index j = 0; j < dim; ++j) {
    Vector block(width * width);
    for (Index i = 0; i < width; ++i) {
      for (Index k = 0; k < width; ++k)
        block[i * width + k] = x[layout.at(j, i, k)] / (i == k ? 1 : 2);
    }
    const Spectrum spectrum = symmetric_spectrum(block, width);
    const double u = std::sqrt(std::max(spectrum.values.back(), 0.0));
    const double v = std::sqrt(std::max(-spectrum.values.front(), 0.0));
    if (u + v == 0) continue;
    for (const double sign : {1.0, -1.0}) {
      Vector& b = candidates.emplace_back(width);
      add_scaled(b, u / std::hypot(u, v), std::span(spectrum.vectors).last(width));
      add_scaled(b, sign * v / std::hypot(u, v), std::span(spectrum.vectors).first(width));
    }
  }
  return candidates;
}

// One block would do in exact arithmetic, but one whose a is nearly parallel to b loses half the
// digits of b. So every block is tried.
Recovery recover(const Vector& x, Index dim) {
  Recovery best{{Vector(dim + 1), Vector(dim * (dim + 1))}};
  const double size = distance_between(x, Vector(x.size()));
  if (size == 0) return best;
  best.residual = size;
  for (const Vector& b : candidates_for_b(x, dim)) {
    const Factors factors = nearest_with(b, x);
    const double residual = distance_between(phi(factors), x);
    if (residual < best.residual) best = {balanced(factors), residual};
  }
  best.relative_residual = best.residual / size;
  return best;
}

}  // namespace iclab::markov

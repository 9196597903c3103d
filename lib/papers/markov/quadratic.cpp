#include "papers/markov/quadratic.h"

#include <cmath>
#include <limits>

#include "core/error.h"
#include "math/linear_algebra.h"

namespace iclab::markov {

Vector product(std::span<const double> matrix, std::span<const double> x) {
  Vector result(x.size());
  for (std::size_t i = 0; i < x.size(); ++i)
    result[i] = dot(matrix.subspan(i * x.size(), x.size()), x);
  return result;
}

Quadratic Quadratic::squared_distance_from(const Vector& centre) {
  Quadratic f{Vector(centre.size() * centre.size()), centre, dot(centre, centre)};
  for (Index i = 0; i < f.size(); ++i) f.curvature[i * f.size() + i] = 1;
  return f;
}

double Quadratic::value(std::span<const double> x) const {
  return dot(x, product(curvature, x)) - 2 * dot(pull, x) + constant;
}

// The terms of f, in absolute value, sum to at most (sqrt c + the sum of |X_i| sqrt H_ii)^2.
double Quadratic::rounding(std::span<const double> x) const {
  double root = std::sqrt(constant);
  for (Index i = 0; i < size(); ++i) root += std::abs(x[i]) * std::sqrt(curvature[i * size() + i]);
  return 8 * std::numeric_limits<double>::epsilon() * root * root;
}

std::string Minimiser::singularity() const {
  return fmt::format("H has rank {} of {} in float64, so X* is its pseudo-inverse times h", rank,
                     x.size());
}

Minimiser minimise(const Quadratic& f) {
  const Index size = f.size();
  const Spectrum spectrum = symmetric_spectrum(f.curvature, size);
  const double largest = spectrum.values.back();
  Minimiser result{Vector(size)};
  for (Index i = size - 1; i >= 0 && spectrum.values[i] > kRankCutoff * largest; --i) {
    const auto direction = std::span(spectrum.vectors).subspan(i * size, size);
    add_scaled(result.x, dot(direction, f.pull) / spectrum.values[i], direction);
    result.condition = largest / spectrum.values[i];
    ++result.rank;
  }
  return result;
}

}  // namespace iclab::markov

#include "papers/markov/objectives.h"

namespace iclab::markov {

Objectives objectives_at(const Prompt<double>& prompt, const Vector& w) {
  const Index dim = prompt.dim;
  const double share = 1 / static_cast<double>(prompt.examples);
  Objectives means{Vector(dim + 1), Vector(dim + 1)};
  for (Index j = 0; j < prompt.examples; ++j) {
    const std::span x(prompt.x + j * dim, dim);
    const double fit = dot(w, x);
    const double r = prompt.y[j] - fit;
    const double e = r + w.back() * x.back();
    add_scaled(means.first, -share * fit, x);
    means.first[dim] += share * r * r / 2;
    add_scaled(means.second, share * w.back() * (w.back() * x.back() / 2 - e), x);
    means.second[dim] += share * (x.back() != 0 ? r * r * r / (3 * x.back()) : -e * e * w.back());
  }
  return means;
}

// With z = (x; r), the Jacobian of R1 is -mean z x', and the derivative of R2 in w_d is -mean r z.
Update update_at(const Prompt<double>& prompt, const Vector& w, std::span<const Factors> heads) {
  const Index dim = prompt.dim;
  Update update{Vector(dim), Vector(dim)};
  for (const Factors& head : heads) {
    Vector first(dim);  // b' J R1
    double second = 0;  // b' dR2/dw_d
    for (Index j = 0; j < prompt.examples; ++j) {
      const std::span x(prompt.x + j * dim, dim);
      const double r = prompt.y[j] - dot(w, x);
      const double weight =
          -(dot(x, head.b) + r * head.b[dim]) / static_cast<double>(prompt.examples);
      add_scaled(first, weight, x);
      second += weight * r;
    }
    for (Index k = 0; k < dim; ++k) {  // the column k of Q is minus that of (Abar; a')
      const auto column = std::span(head.a).subspan(k * (dim + 1), dim + 1);
      update.first[k] += dot(first, column);
      update.second[k] += second * column[dim];
    }
  }
  return update;
}

}  // namespace iclab::markov

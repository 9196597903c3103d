#include <numeric>

#include "baselines/baselines.h"
#include "baselines/classifiers/classifier.h"
#include "math/linear_algebra.h"

namespace iclab {
namespace {

// w [dim + 1] ends with the intercept.
double affine_score(std::span<const double> w, const double* x) {
  return std::inner_product(w.begin(), w.end() - 1, x, w.back());
}

// Minimises the sum of log(1 + exp(-sign (w . x + b))) plus penalty |w|^2 / 2, by Newton's method.
// That is scikit-learn's LogisticRegression with C = 1 / penalty.
class LogisticRegression : public Classifier {
  void declare(Options& options) override {
    options.add("penalty", penalty_, kPositive, "on |w|^2 / 2, beside the summed loss");
  }

  std::vector<double> scores(const Examples& examples, std::span<const double> signs,
                             const double* inputs, Index count) const override {
    constexpr int kMostSteps = 100;
    std::vector<double> w(examples.dim + 1);
    for (int step = 0; step < kMostSteps && improve(examples, signs, w);) ++step;
    std::vector<double> result(count);
    for (Index i = 0; i < count; ++i) result[i] = affine_score(w, inputs + i * examples.dim);
    return result;
  }

  double loss(const Examples& examples, std::span<const double> signs,
              std::span<const double> w) const {
    double sum = penalty_ / 2 * std::inner_product(w.begin(), w.end() - 1, w.begin(), 0.0);
    for (Index t = 0; t < examples.count; ++t) {
      const double margin = signs[t] * affine_score(w, examples.x + t * examples.dim);
      sum += std::max(-margin, 0.0) + std::log1p(std::exp(-std::abs(margin)));
    }
    return sum;
  }

  // The inverse Hessian times the gradient; empty if the Hessian is singular.
  std::vector<double> newton_step(const Examples& examples, std::span<const double> signs,
                                  std::span<const double> w) const {
    const Index size = examples.dim + 1;
    std::vector<double> gradient(size);
    std::vector<double> hessian(size * size);
    for (Index j = 0; j < examples.dim; ++j) {
      gradient[j] = penalty_ * w[j];
      hessian[j * size + j] = penalty_;
    }
    std::vector<double> x(size, 1);
    for (Index t = 0; t < examples.count; ++t) {
      std::copy_n(examples.x + t * examples.dim, examples.dim, x.begin());
      const double wrong = sigmoid_of(-signs[t] * affine_score(w, x.data()));
      for (Index i = 0; i < size; ++i) {
        gradient[i] -= wrong * signs[t] * x[i];
        for (Index j = 0; j < size; ++j) hessian[i * size + j] += wrong * (1 - wrong) * x[i] * x[j];
      }
    }
    return solve_positive_definite(hessian, size, gradient) ? gradient : std::vector<double>();
  }

  // Takes that step, halved until the loss falls. False if it does not fall any more.
  bool improve(const Examples& examples, std::span<const double> signs,
               std::vector<double>& w) const {
    constexpr int kMostHalvings = 20;
    const std::vector<double> step = newton_step(examples, signs, w);
    const double before = loss(examples, signs, w);
    std::vector<double> next = w;
    for (int halvings = 0; halvings < kMostHalvings; ++halvings) {
      for (std::size_t j = 0; j < step.size(); ++j) next[j] = w[j] - std::ldexp(step[j], -halvings);
      if (const double after = loss(examples, signs, next); after <= before) {
        w = next;
        return before - after > 1e-13 * before;
      }
    }
    return false;
  }

  double penalty_ = 1;
};

}  // namespace

std::unique_ptr<Estimator> make_logistic() { return std::make_unique<LogisticRegression>(); }

}  // namespace iclab

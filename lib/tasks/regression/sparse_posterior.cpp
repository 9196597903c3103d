#include "tasks/regression/sparse_posterior.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "math/linear_algebra.h"
#include "tasks/log_weights.h"

namespace iclab {
namespace {

// The mean of sparse vectors under weights given as logarithms.
class WeightedMean {
 public:
  explicit WeightedMean(Index dim) : sum_(dim) {}

  void add(double log_weight, std::span<const Index> support, std::span<const double> entries) {
    const double weight = weights_.add(log_weight, sum_);
    for (std::size_t i = 0; i < support.size(); ++i) sum_[support[i]] += weight * entries[i];
  }

  std::vector<double> mean() const {
    std::vector<double> mean = sum_;
    for (double& entry : mean) entry /= weights_.total;
    return mean;
  }

 private:
  std::vector<double> sum_;
  LogWeights weights_;
};

// The next ascending choice from 0..dim-1; false after the last.
bool next_support(std::vector<Index>& support, Index dim) {
  const Index size = std::ssize(support);
  for (Index i = size - 1; i >= 0; --i) {
    if (support[i] == dim - size + i) continue;
    std::iota(support.begin() + i, support.end(), support[i] + 1);
    return true;
  }
  return false;
}

class SparsePosterior : public LinearEstimator {
 public:
  SparsePosterior(std::vector<Index> candidates, Index sparsity, Prior prior, double noise)
      : candidates_(std::move(candidates)),
        sparsity_(sparsity),
        prior_(prior),
        // Labels are float32, so even without noise they are not exact.
        variance_(std::max(noise * noise, 1e-10)) {}

  std::vector<double> fit(const Examples& examples) const override {
    if (examples.dim <= candidates_.back()) {
      throw UsageError("the prompts have {} inputs, but their task has weights on {}", examples.dim,
                       candidates_.back() + 1);
    }
    const auto count = static_cast<double>(examples.count);
    WeightedMean posterior(examples.dim);
    std::vector<Index> support(sparsity_);
    std::vector<Index> choice(sparsity_);
    std::iota(choice.begin(), choice.end(), 0);
    Restricted on{std::vector<double>(sparsity_ * sparsity_), std::vector<double>(sparsity_),
                  std::vector<double>(sparsity_)};
    do {
      std::ranges::transform(choice, support.begin(), [&](Index c) { return candidates_[c]; });
      for (Index i = 0; i < sparsity_; ++i) {
        on.b[i] = count * examples.correlation[support[i]];
        for (Index j = 0; j < sparsity_; ++j) {
          on.a[i * sparsity_ + j] = count * examples.gram[support[i] * examples.dim + support[j]];
        }
      }
      prior_ == Prior::gauss ? add_gaussian(posterior, support, on)
                             : add_signs(posterior, support, on);
    } while (next_support(choice, std::ssize(candidates_)));
    return posterior.mean();
  }

 private:
  // a = X'X and b = X'y on one support, and room for its weights.
  struct Restricted {
    std::vector<double> a, b, w;
  };

  // With A = a + variance I and w = A^-1 b,
  //   log p(y) = (b.w / variance - log det A) / 2 + constant.
  void add_gaussian(WeightedMean& posterior, std::span<const Index> support, Restricted& on) const {
    for (Index i = 0; i < sparsity_; ++i) on.a[i * (sparsity_ + 1)] += variance_;
    on.w = on.b;
    const auto log_determinant = solve_positive_definite(on.a, sparsity_, on.w);
    if (!log_determinant) return;
    const double fit = std::inner_product(on.b.begin(), on.b.end(), on.w.begin(), 0.0);
    posterior.add((fit / variance_ - *log_determinant) / 2, support, on.w);
  }

  // log p(y | w) = (b.w - w'a w / 2) / variance + constant.
  void add_signs(WeightedMean& posterior, std::span<const Index> support, Restricted& on) const {
    const double size = 1 / std::sqrt(static_cast<double>(sparsity_));
    for (Index signs = 0; signs < Index{1} << sparsity_; ++signs) {
      for (Index i = 0; i < sparsity_; ++i) on.w[i] = (signs >> i & 1) != 0 ? size : -size;
      double fit = 0;
      for (Index i = 0; i < sparsity_; ++i) {
        const double row = std::inner_product(on.w.begin(), on.w.end(), &on.a[i * sparsity_], 0.0);
        fit += on.w[i] * (on.b[i] - row / 2);
      }
      posterior.add(fit / variance_, support, on.w);
    }
  }

  std::vector<Index> candidates_;
  Index sparsity_;
  Prior prior_;
  double variance_;
};

}  // namespace

std::unique_ptr<Estimator> make_sparse_posterior(const std::vector<Index>& candidates,
                                                 Index sparsity, Prior prior, double noise) {
  constexpr double kMostTerms = 1e6;
  const Index dim = std::ssize(candidates);
  double terms = 1;
  for (Index i = 0; i < sparsity; ++i) {
    terms *= static_cast<double>((dim - i) * (prior == Prior::sign ? 2 : 1)) /
             static_cast<double>(i + 1);
  }
  if (terms > kMostTerms) {
    throw UsageError("bayes would sum {:.3g} terms a prompt, over the limit of {:.0f}; use lasso",
                     terms, kMostTerms);
  }
  return std::make_unique<SparsePosterior>(candidates, sparsity, prior, noise);
}

}  // namespace iclab

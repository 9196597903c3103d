#include <algorithm>
#include <numeric>

#include "baselines/baselines.h"
#include "baselines/classifiers/classifier.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"

namespace iclab {
namespace {

enum class SvmKernel { rbf, linear };
Names names_of(SvmKernel /*unused*/) { return {"rbf", "linear"}; }

// The score of an input is intercept + the sum of weights[t] k(x_t, input).
struct SupportVectors {
  std::vector<double> weights;
  double intercept = 0;
};

// Maximises sum(signs o a) - a'Ka / 2, where sum(a) = 0 and 0 <= signs o a <= cost, by sequential
// minimal optimisation: each step moves the pair of weights that gains most. kernel [n, n]
SupportVectors fit_support_vectors(std::span<const double> kernel, std::span<const double> signs,
                                   double cost) {
  constexpr double kTolerance = 1e-6;
  constexpr Index kMostSteps = 10'000'000;
  const Index n = std::ssize(signs);
  std::vector<double> a(n);
  std::vector<double> slope(signs.begin(), signs.end());  // signs - K a
  const auto room_up = [&](Index t) { return std::max(signs[t] * cost, 0.0) - a[t]; };
  const auto room_down = [&](Index t) { return a[t] - std::min(signs[t] * cost, 0.0); };
  for (Index step = 0; step < kMostSteps; ++step) {
    Index up = -1;
    for (Index t = 0; t < n; ++t) {
      if (room_up(t) > 0 && (up < 0 || slope[t] > slope[up])) up = t;
    }
    // Equal inputs have no curvature between them, and the floor sends such a step to its limit.
    const auto curvature = [&](Index t) {
      return std::max(kernel[up * n + up] + kernel[t * n + t] - 2 * kernel[up * n + t], 1e-12);
    };
    Index down = -1;
    double least = HUGE_VAL;
    double best_gain = 0;
    for (Index t = 0; t < n; ++t) {
      if (room_down(t) <= 0) continue;
      least = std::min(least, slope[t]);
      const double gap = std::max(slope[up] - slope[t], 0.0);
      if (const double gain = gap * gap / curvature(t); gain > best_gain) {
        best_gain = gain;
        down = t;
      }
    }
    if (down < 0 || slope[up] - least < kTolerance) return {a, (slope[up] + least) / 2};
    const double move =
        std::min({(slope[up] - slope[down]) / curvature(down), room_up(up), room_down(down)});
    a[up] += move;
    a[down] -= move;
    for (Index t = 0; t < n; ++t) slope[t] -= move * (kernel[up * n + t] - kernel[down * n + t]);
  }
  throw UsageError(
      "svm does not converge on these prompts; scale the inputs, or raise its penalty");
}

// scikit-learn's SVC with C = 1 / penalty and gamma = "scale".
class SupportVectorMachine : public Classifier {
  void declare(Options& options) override {
    options.add("penalty", penalty_, kPositive, "on |w|^2 / 2, beside the summed hinge loss");
    options.add("kernel", kernel_, "exp(-|a - b|^2 / (dim times the inputs' variance)), or a . b");
  }

  std::vector<double> scores(const Examples& examples, std::span<const double> signs,
                             const double* inputs, Index count) const override {
    const Index n = examples.count;
    require_memory(sizeof(double) * static_cast<double>(n) * static_cast<double>(n + count), "svm",
                   "use fewer examples");
    const SupportVectors fit =
        fit_support_vectors(kernel_rows(examples, examples.x, n), signs, 1 / penalty_);
    const std::vector<double> rows = kernel_rows(examples, inputs, count);
    std::vector<double> result(count);
    for (Index i = 0; i < count; ++i)
      result[i] =
          std::inner_product(fit.weights.begin(), fit.weights.end(), &rows[i * n], fit.intercept);
    return result;
  }

  // Of each input with each example: [count, examples.count].
  std::vector<double> kernel_rows(const Examples& examples, const double* inputs,
                                  Index count) const {
    const Index dim = examples.dim;
    const std::span entries(examples.x, examples.count * dim);
    const double mean =
        std::accumulate(entries.begin(), entries.end(), 0.0) / static_cast<double>(entries.size());
    double spread = 0;
    for (const double entry : entries) spread += (entry - mean) * (entry - mean);
    const double gamma = spread > 0 ? static_cast<double>(examples.count) / spread : 1;
    std::vector<double> rows(count * examples.count);
    for (Index i = 0; i < std::ssize(rows); ++i) {
      const double* a = inputs + i / examples.count * dim;
      const double* b = examples.x + i % examples.count * dim;
      double sum = 0;
      for (Index j = 0; j < dim; ++j)
        sum += kernel_ == SvmKernel::linear ? a[j] * b[j] : (a[j] - b[j]) * (a[j] - b[j]);
      rows[i] = kernel_ == SvmKernel::linear ? sum : std::exp(-gamma * sum);
    }
    return rows;
  }

  double penalty_ = 1;
  SvmKernel kernel_ = SvmKernel::rbf;
};

}  // namespace

std::unique_ptr<Estimator> make_svm() { return std::make_unique<SupportVectorMachine>(); }

}  // namespace iclab

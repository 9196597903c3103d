#include <algorithm>
#include <cmath>

#include "core/memory.h"
#include "tasks/log_weights.h"
#include "tasks/regression/function_class.h"

namespace iclab {
namespace {

// The mean of the members' predictions at one position, under weights given as logarithms.
struct PoolMean {
  void add(double log_weight, double value) {
    constexpr double kNegligible =
        -50;  // a log weight; after a few examples most members are below it
    if (log_weight - weights.top < kNegligible) return;
    const double weight = weights.add(log_weight, {&sum, 1});
    sum += weight * value;
  }
  double mean() const { return sum / weights.total; }

  LogWeights weights;
  double sum = 0;
};

class PoolPosterior : public Predictor {
 public:
  PoolPosterior(std::shared_ptr<const FunctionClass> task, Index size, double noise, bool is_binary)
      : task_(std::move(task)),
        members_(task_->pool_members(0, size)),
        variance_(std::max(noise * noise, 1e-30)),
        is_binary_(is_binary) {}

  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& pool) override {
    require_task_inputs(block, task_->dim());
    const PromptViews<float> prompts(block);
    Predictions predictions(block, coverage, is_binary_ ? 2 : 1, is_binary_);
    pool.run(prompts.size(), [&](Index i, Index /*thread*/) {
      const auto means = means_of(prompts[i]);
      for (Index t = predictions.first; t < prompts[i].length; ++t)
        write(means[t].mean(), predictions.at(i, t));
    });
    return predictions;
  }

 private:
  std::vector<PoolMean> means_of(const Prompt<float>& prompt) const {
    std::vector<PoolMean> means(prompt.length);
    std::vector<float> labels(prompt.length);
    const auto members = members_.values<float>();
    for (Index first = 0; first < members_.size(); first += members_.shape()[1]) {
      task_->evaluate(&members[first], prompt.x, prompt.length, labels.data());
      double log_likelihood = 0;
      for (Index t = 0; t < prompt.length; ++t) {
        means[t].add(log_likelihood, labels[t]);
        const double miss = t < prompt.examples ? prompt.y[t] - labels[t] : 0;
        log_likelihood -= miss * miss / (2 * variance_);
      }
    }
    return means;
  }

  void write(double mean, double* to) const {
    constexpr double kImpossible = 1e-300;  // so that every logit is finite
    to[0] = is_binary_ ? std::log(std::max(1 - mean, kImpossible)) : mean;
    if (is_binary_) to[1] = std::log(std::max(mean, kImpossible));
  }

  std::shared_ptr<const FunctionClass> task_;
  Tensor members_;  // [size, parameters]
  double variance_;
  bool is_binary_;
};

}  // namespace

std::unique_ptr<Predictor> make_pool_posterior(std::shared_ptr<const FunctionClass> task,
                                               Index size, double noise, bool is_binary) {
  require_memory(
      static_cast<double>(task->pool_members(0, 1).byte_count()) * static_cast<double>(size),
      "the posterior over this pool", "use a smaller --pool");
  return std::make_unique<PoolPosterior>(std::move(task), size, noise, is_binary);
}

}  // namespace iclab

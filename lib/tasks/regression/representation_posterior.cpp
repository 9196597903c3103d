#include "tasks/regression/representation_posterior.h"

#include <algorithm>
#include <cmath>

#include "baselines/linear/sequential_ridge.h"
#include "io/records/prompt_views.h"
#include "tasks/task.h"

namespace iclab {
namespace {

class RepresentationPosterior : public Predictor {
 public:
  RepresentationPosterior(const RepresentationOptions& options, std::vector<FeatureMap> networks)
      : options_(options), networks_(std::move(networks)) {
    // Float32 labels have about this much anyway, and with less their rounding would be fitted.
    options_.noise = std::max(options_.noise, 1e-6 * options_.scale);
  }

  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& pool) override {
    require_task_inputs(block, options_.dim, options_.outputs());
    const PromptViews<double> prompts(block);
    Predictions predictions(block, coverage, block.label_dim(), false);
    pool.run(prompts.size(), [&](Index i, Index /*thread*/) {
      const std::vector<double> means = posterior_means(prompts[i]);
      std::ranges::copy(std::span(means).subspan(predictions.first * predictions.outputs),
                        predictions.at(i, predictions.first));
    });
    return predictions;
  }

 private:
  struct Hypothesis {
    std::vector<double> means;         // [length, outputs]
    std::vector<double> log_evidence;  // [length]: of the labels before each point
  };

  // A label is normal around the ridge prediction, with the variance noise^2 (1 + leverage).
  Hypothesis under(const FeatureMap& network, const Prompt<double>& p) const {
    const std::vector<double> f = network.along(p.x, p.length, p.dim);
    SequentialRidge ridge(network.features, p.label_dim, options_.penalty());
    Hypothesis h{std::vector<double>(p.length * p.label_dim), {}};
    double log_evidence = 0;
    for (Index t = 0; t < p.length; ++t) {
      h.log_evidence.push_back(log_evidence);
      const double leverage = ridge.predict(&f[t * network.features], &h.means[t * p.label_dim]);
      if (t >= p.examples) continue;
      ridge.add_last(p.y + t * p.label_dim);
      const double variance = options_.noise * options_.noise * (1 + leverage);
      for (Index i = t * p.label_dim; networks_.size() > 1 && i < (t + 1) * p.label_dim; ++i)
        log_evidence -= (std::pow(p.y[i] - h.means[i], 2) / variance + std::log(variance)) / 2;
    }
    return h;
  }

  std::vector<double> posterior_means(const Prompt<double>& p) const {
    std::vector<Hypothesis> all;
    all.reserve(networks_.size());
    for (const FeatureMap& network : networks_) all.push_back(under(network, p));
    std::vector<double> means(p.length * p.label_dim);
    for (Index t = 0; t < p.length; ++t) {
      double best = -HUGE_VAL;
      for (const Hypothesis& h : all) best = std::max(best, h.log_evidence[t]);
      double total = 0;
      for (const Hypothesis& h : all) total += std::exp(h.log_evidence[t] - best);
      for (const Hypothesis& h : all) {
        const double share = std::exp(h.log_evidence[t] - best) / total;
        for (Index i = t * p.label_dim; i < (t + 1) * p.label_dim; ++i)
          means[i] += share * h.means[i];
      }
    }
    return means;
  }

  RepresentationOptions options_;
  std::vector<FeatureMap> networks_;
};

}  // namespace

std::unique_ptr<Predictor> make_representation_posterior(const RepresentationOptions& options,
                                                         std::vector<FeatureMap> networks) {
  return std::make_unique<RepresentationPosterior>(options, std::move(networks));
}

}  // namespace iclab

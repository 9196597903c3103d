#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "baselines/predictor.h"
#include "core/options.h"
#include "io/records/prompt_views.h"

namespace iclab {

// The labelled points seen so far, for one coordinate of the label. There is at least one.
struct Examples {
  Index count = 0;
  Index dim = 0;
  const double* x = nullptr;        // [count, dim]
  std::vector<double> y;            // [count]
  std::vector<double> gram;         // C = mean of x x', [dim, dim]
  std::vector<double> correlation;  // r = mean of y x, [dim]
};

// Mean squares of the inputs and labels, from which a search for a setting starts.
struct DataScale {
  double x = 1;
  double y = 1;
};

// A setting that was left out, to be searched for among the powers of `ratio`.
struct Knob {
  std::string name;
  double ratio;
  double start;
  double low;
  double high;
};

// A rule that fits the examples of a prompt and predicts at new inputs.
class Estimator {
 public:
  virtual ~Estimator() = default;
  virtual void declare(Options& /*options*/) {}
  virtual std::vector<Knob> knobs(const DataScale& /*scale*/) const { return {}; }
  // inputs [predictions.size(), dim]
  virtual void predict(const Examples& examples, const double* inputs,
                       std::span<double> predictions) const = 0;
};

// One that predicts w . x.
class LinearEstimator : public Estimator {
 public:
  virtual std::vector<double> fit(const Examples& examples) const = 0;
  void predict(const Examples& examples, const double* inputs,
               std::span<double> predictions) const final;
};

// Walks through the points of one prompt, keeping their moments up to date.
class ExampleWalk {
 public:
  explicit ExampleWalk(const Prompt<double>& prompt);
  // The first `seen` points (at least 1, and no fewer than last time), for one output.
  const Examples& after(Index seen, Index output = 0);
  // Fits the first `seen` points (no fewer than last time), and predicts the `count` after them
  // into predictions [count, label_dim]. With nothing seen, every estimator predicts 0.
  void predict(const Estimator& estimator, Index seen, Index count, double* predictions);

 private:
  const Prompt<double>& prompt_;
  Examples examples_;
  std::vector<double> gram_sum_;
  std::vector<double> column_;
};

// Runs, at each position, the estimator that `choose` gives for the examples seen there.
Predictions predict_by_estimator(const Prompts& block, Coverage coverage, ThreadPool& pool,
                                 const std::function<const Estimator&(Index)>& choose);

// The same estimator at every position.
std::unique_ptr<Predictor> as_predictor(std::unique_ptr<Estimator> estimator);

}  // namespace iclab

#include <algorithm>
#include <numeric>

#include "baselines/baselines.h"
#include "baselines/nonlinear/greedy_tree.h"

namespace iclab {
namespace {

// Gradient boosting of the squared error from the mean label, with XGBoost's default sizes.
class BoostedTrees : public Estimator {
  void declare(Options& options) override {
    options.add("steps", steps_, kSize, "trees");
    options.add("rate", rate_, {0, 1}, "the share of each that is added");
    options.add("depth", rules_.depth, kSize, "the most splits on the way to a leaf");
    options.add("penalty", rules_.penalty, kNonNegative, "on the squares of the leaves");
    options.add("signs", rules_.at_zero, "split only at 0");
  }

  void predict(const Examples& examples, const double* inputs,
               std::span<double> predictions) const override {
    const GreedyTree trees(examples, inputs, std::ssize(predictions), rules_);
    const double mean = std::accumulate(examples.y.begin(), examples.y.end(), 0.0) /
                        static_cast<double>(examples.count);
    std::vector<double> fitted(examples.count + std::ssize(predictions), mean);
    std::vector<double> residuals(examples.count);
    for (Index step = 0; step < steps_; ++step) {
      for (Index t = 0; t < examples.count; ++t) residuals[t] = examples.y[t] - fitted[t];
      const auto values = trees.fit(residuals);
      for (std::size_t t = 0; t < fitted.size(); ++t) fitted[t] += rate_ * values[t];
    }
    std::copy(fitted.begin() + examples.count, fitted.end(), predictions.begin());
  }

  Index steps_ = 100;
  double rate_ = 0.3;
  TreeRules rules_{.depth = 6, .penalty = 1};
};

}  // namespace

std::unique_ptr<Estimator> make_boosted_trees() { return std::make_unique<BoostedTrees>(); }

}  // namespace iclab

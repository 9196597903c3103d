#include <algorithm>

#include "baselines/baselines.h"
#include "baselines/nonlinear/greedy_tree.h"

namespace iclab {
namespace {

class Tree : public Estimator {
  void declare(Options& options) override {
    options.add("depth", rules_.depth, kSize, "the most splits on the way to a leaf");
    options.add("signs", rules_.at_zero, "split only at 0");
  }

  void predict(const Examples& examples, const double* inputs,
               std::span<double> predictions) const override {
    const auto values =
        GreedyTree(examples, inputs, std::ssize(predictions), rules_).fit(examples.y);
    std::copy(values.begin() + examples.count, values.end(), predictions.begin());
  }

  TreeRules rules_;
};

}  // namespace

std::unique_ptr<Estimator> make_tree() { return std::make_unique<Tree>(); }

}  // namespace iclab

#include <algorithm>

#include "tasks/regression/function_class.h"

namespace iclab {
namespace {

// A full binary tree. Node n sends x to 2 n + 2 if its coordinate is above 0, and else to 2 n + 1.
class DecisionTree : public FunctionClass {
 public:
  DecisionTree() : FunctionClass(5, 40) {}

 private:
  void declare_class(Options& options) override {
    options.add("depth", depth_, {1, 20}, "tests on the way to a leaf");
  }

  Index leaves() const { return Index{1} << depth_; }
  Index tests() const { return leaves() - 1; }

  std::vector<Part> parts() const override {
    return {{"coordinates", {tests()}}, {"leaves", {leaves()}}};
  }

  Tensor functions(const Draw& draw, Index active_dim) const override {
    Tensor trees = FunctionClass::functions(draw, active_dim);
    for (Index i = 0; i < draw.count; ++i) {
      Random random(draw.streams(Purpose::choices), i);
      std::ranges::generate(trees.values<float>().subspan(i * trees.shape()[1], tests()),
                            [&] { return static_cast<float>(random.below(dim())); });
    }
    return trees;
  }

  void evaluate(const float* tree, const float* x, Index points, float* y) const override {
    for (Index t = 0; t < points; ++t, x += dim()) {
      Index node = 0;
      while (node < tests()) node = 2 * node + (x[static_cast<Index>(tree[node])] > 0 ? 2 : 1);
      y[t] = tree[node];
    }
  }

  Index depth_ = 4;
};

}  // namespace

std::unique_ptr<Task> make_decision_tree() { return std::make_unique<DecisionTree>(); }

}  // namespace iclab

#include <cmath>

#include "math/simd/kernels.h"
#include "tasks/regression/function_class.h"

namespace iclab {
namespace {

// y = sqrt(2 / hidden) a . relu(x W), with W [dim, hidden] and a standard normal.
class ReluRegression : public FunctionClass {
 public:
  ReluRegression() : FunctionClass(5, 40) {}

 private:
  void declare_class(Options& options) override {
    options.add("hidden", hidden_, kSize, "units of the network");
  }

  std::vector<Part> parts() const override { return {{"W", {dim(), hidden_}}, {"a", {hidden_}}}; }

  void evaluate(const float* function, const float* x, Index points, float* y) const override {
    const auto& math = kernels<float>();
    const float size = std::sqrt(2 / static_cast<float>(hidden_));
    std::vector<float> units(hidden_);
    for (Index t = 0; t < points; ++t) {
      math.gemm({1,
                 hidden_,
                 dim(),
                 {x + t * dim(), dim()},
                 {function, hidden_},
                 {units.data(), hidden_}});
      math.relu(hidden_, units.data(), units.data());
      y[t] = size * math.dot(hidden_, units.data(), function + dim() * hidden_);
    }
  }

  Index hidden_ = 100;
};

}  // namespace

std::unique_ptr<Task> make_relu_regression() { return std::make_unique<ReluRegression>(); }

}  // namespace iclab

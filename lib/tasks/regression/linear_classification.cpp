#include "tasks/regression/function_class.h"

namespace iclab {
namespace {

class LinearClassification : public FunctionClass {
 public:
  LinearClassification() : FunctionClass(5, 20) {}

 private:
  bool is_binary() const override { return true; }

  void evaluate(const float* w, const float* x, Index points, float* y) const override {
    linear_labels(w, x, dim(), points, y);
    for (float& label : std::span(y, points)) label = label > 0 ? 1 : 0;
  }
};

}  // namespace

std::unique_ptr<Task> make_linear_classification() {
  return std::make_unique<LinearClassification>();
}

}  // namespace iclab

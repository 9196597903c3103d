#include <numbers>

#include "tasks/regression/function_class.h"

namespace iclab {
namespace {

// E x^4 = 3, so these features give the labels the size of a linear function's.
double square_feature(double x) { return x * x * std::numbers::inv_sqrt3; }

// The linear posterior, on the features.
class QuadraticPosterior : public Estimator {
 public:
  explicit QuadraticPosterior(double noise) : linear_(make_gaussian_posterior(noise)) {}

  void predict(const Examples& examples, const double* inputs,
               std::span<double> predictions) const override {
    std::vector<double> features(examples.x, examples.x + examples.count * examples.dim);
    features.insert(features.end(), inputs, inputs + std::ssize(predictions) * examples.dim);
    for (double& entry : features) entry = square_feature(entry);
    Prompt<double> prompt;
    prompt.x = features.data();
    prompt.y = examples.y.data();
    prompt.dim = examples.dim;
    prompt.label_dim = 1;
    ExampleWalk(prompt).predict(*linear_, examples.count, std::ssize(predictions),
                                predictions.data());
  }

 private:
  std::unique_ptr<Estimator> linear_;
};

class QuadraticRegression : public FunctionClass {
 public:
  QuadraticRegression() : FunctionClass(5, 20) {}

 private:
  void evaluate(const float* w, const float* x, Index points, float* y) const override {
    for (float& label : std::span(y, points)) {
      double sum = 0;
      for (Index j = 0; j < dim(); ++j) sum += w[j] * square_feature(*x++);
      label = static_cast<float>(sum);
    }
  }

  std::unique_ptr<Estimator> posterior(double noise) const override {
    return std::make_unique<QuadraticPosterior>(noise);
  }
};

}  // namespace

std::unique_ptr<Task> make_quadratic_regression() {
  return std::make_unique<QuadraticRegression>();
}

}  // namespace iclab

#include "baselines/baselines.h"
#include "math/simd/kernels.h"
#include "tasks/regression/function_class.h"

namespace iclab {
namespace {

// Ridge with a penalty of noise^2 on the summed loss.
class GaussianPosterior : public LinearEstimator {
 public:
  explicit GaussianPosterior(double noise) : variance_(noise * noise) {}
  std::vector<double> fit(const Examples& examples) const override {
    return ridge_weights(examples, variance_ / static_cast<double>(examples.count));
  }

 private:
  double variance_;
};

class LinearRegression : public FunctionClass {
 public:
  LinearRegression() : FunctionClass(5, 20) {}

 private:
  void evaluate(const float* w, const float* x, Index points, float* y) const override {
    linear_labels(w, x, dim(), points, y);
  }

  std::unique_ptr<Estimator> posterior(double noise) const override {
    return make_gaussian_posterior(noise);
  }
};

}  // namespace

void linear_labels(const float* w, const float* x, Index dim, Index points, float* y) {
  kernels<float>().dot_rows(points, dim, x, w, y);
}

std::unique_ptr<Estimator> make_gaussian_posterior(double noise) {
  return std::make_unique<GaussianPosterior>(noise);
}

std::unique_ptr<Task> make_linear_regression() { return std::make_unique<LinearRegression>(); }

}  // namespace iclab

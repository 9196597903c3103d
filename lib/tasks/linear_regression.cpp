#include "estimators/baselines.h"
#include "tasks/regression.h"

namespace iclab {
namespace {

// Under w ~ N(0, I) the posterior mean is ridge with a penalty of noise^2 on the summed loss.
class GaussianPosterior : public LinearEstimator {
 public:
  explicit GaussianPosterior(double noise) : variance_(noise * noise) {}
  std::vector<double> fit(const Examples& examples) const override {
    return ridge_weights(examples, variance_ / static_cast<double>(examples.count));
  }

 private:
  double variance_;
};

class LinearRegression : public Task {
  void declare(Options& options) override { regression_.declare(options); }
  void prepare(Index /*world_seed*/, const Value& /*facts*/) override {}
  double bytes_per_prompt() const override { return regression_.bytes_per_prompt(); }

  Record draw(const Draw& draw) const override {
    return regression_.draw(draw, draw.normals(Purpose::teacher, {regression_.dim}));
  }

  std::unique_ptr<Predictor> bayes() const override {
    return as_predictor(std::make_unique<GaussianPosterior>(regression_.noise));
  }

  Regression regression_;
};

}  // namespace

std::unique_ptr<Task> make_linear_regression() { return std::make_unique<LinearRegression>(); }

}  // namespace iclab

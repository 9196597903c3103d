#include "baselines/baselines.h"
#include "math/linear_algebra.h"

namespace iclab {
namespace {

// From x itself: going through C would square the condition number.
class Ols : public LinearEstimator {
  std::vector<double> fit(const Examples& examples) const override {
    return minimum_norm_solution(examples.x, examples.dim, examples.y);
  }
};

}  // namespace

std::unique_ptr<Estimator> make_ols() { return std::make_unique<Ols>(); }

}  // namespace iclab

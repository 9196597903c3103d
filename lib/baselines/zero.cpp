#include "baselines/baselines.h"

namespace iclab {
namespace {

class Zero : public LinearEstimator {
  std::vector<double> fit(const Examples& examples) const override {
    return std::vector<double>(examples.dim);
  }
};

}  // namespace

std::unique_ptr<Estimator> make_zero() { return std::make_unique<Zero>(); }

}  // namespace iclab

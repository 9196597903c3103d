#include "baselines/baselines.h"
#include "baselines/linear/penalised.h"

namespace iclab {
namespace {

class Soft : public PenalisedEstimator {
  std::vector<double> fit(const Examples& examples) const override {
    std::vector<double> w = examples.correlation;
    for (double& entry : w) entry = soft_threshold(entry, lambda());
    return w;
  }
};

}  // namespace

std::unique_ptr<Estimator> make_soft() { return std::make_unique<Soft>(); }

}  // namespace iclab

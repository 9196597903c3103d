#include "baselines/baselines.h"

namespace iclab {
namespace {

class Averaging : public LinearEstimator {
  std::vector<double> fit(const Examples& examples) const override { return examples.correlation; }
};

}  // namespace

std::unique_ptr<Estimator> make_averaging() { return std::make_unique<Averaging>(); }

}  // namespace iclab

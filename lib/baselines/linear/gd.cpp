#include "baselines/baselines.h"
#include "baselines/linear/descent.h"

namespace iclab {
namespace {

class Gd : public DescentEstimator {
  double curvature(const DataScale& scale) const override { return scale.x; }
  std::vector<double> fit(const Examples& examples) const override {
    return descend(examples.gram, examples.correlation, steps(), rate());
  }
};

}  // namespace

std::unique_ptr<Estimator> make_gd() { return std::make_unique<Gd>(); }

}  // namespace iclab

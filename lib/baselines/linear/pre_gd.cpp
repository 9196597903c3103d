#include "baselines/baselines.h"
#include "baselines/linear/descent.h"

namespace iclab {
namespace {

class PreGd : public DescentEstimator {
  double curvature(const DataScale& scale) const override { return scale.x * scale.x * scale.y; }
  std::vector<double> fit(const Examples& examples) const override {
    return preprocess_and_descend(examples, steps(), rate());
  }
};

}  // namespace

std::unique_ptr<Estimator> make_pre_gd() { return std::make_unique<PreGd>(); }

}  // namespace iclab

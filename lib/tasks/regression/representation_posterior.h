#pragma once

#include <memory>

#include "baselines/predictor.h"
#include "tasks/regression/feature_map.h"

namespace iclab {

// The posterior mean: ridge on each network's features, weighted by the evidence for that network.
std::unique_ptr<Predictor> make_representation_posterior(const RepresentationOptions& options,
                                                         std::vector<FeatureMap> networks);

}  // namespace iclab

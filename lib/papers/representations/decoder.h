#pragma once

#include "model/model.h"
#include "papers/representations/descent_plan.h"

namespace iclab {

// The transformer that computes this leaky-ReLU network and then runs the descent at every point of
// prompts with `examples` examples and inputs of `dim` numbers. docs/representations.md has the
// layout. `reach` is the size of w.f that prompts are expected to stay within.
Model build_decoder(const FeatureMap& network, const DescentPlan& plan, Index dim, Index examples,
                    double reach);
// Refuses a decoder that would not fit in memory.
void require_room_for_decoder(const FeatureMap& network, const DescentPlan& plan, Index dim,
                              Index examples);

}  // namespace iclab

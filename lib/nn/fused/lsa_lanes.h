#pragma once

#include "nn/network.h"

// A fast path for linear self-attention in P, Q form. A layer multiplies every token z (a row) by
// I + U, where U = the sum over heads of Q' G P' and G is the mean of z'z over the examples. So
// only G and the queries need to be carried, with one prompt in each SIMD lane.
namespace iclab {

// Whether the path accepts the network, the device has lanes, and prompts of so many points are not
// cheaper by the chain.
bool lanes_pay(const Network& network, const Device& device, Index points);

// Whether lanes pay, and the pass has no hooks and at most kLaneCount prompts of one shape.
bool can_run_in_lanes(const Network& network, const Pass& pass);

// The predictions at the queries.
Var predict_in_lanes(const Network& network, Pass& pass);

}  // namespace iclab

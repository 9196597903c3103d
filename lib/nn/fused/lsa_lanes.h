#pragma once

#include "nn/network.h"

// A fast path for linear self-attention in P, Q form. A layer multiplies every token z (a row) by
// I + U, where U = the sum over heads of Q' G P' and G is the mean of z'z over the examples. So
// only G and the queries need to be carried, with one prompt in each SIMD lane.
namespace iclab {

// Plain P, Q layers on raw tokens, and not so few points that the chain would be cheaper.
bool lsa_lanes_suit(const Spec& spec, Index points);

// Also: no hooks, and at most kLaneCount prompts, of one shape.
template <class T>
bool lsa_lanes_apply(const Spec& spec, const Pass<T>& pass);

// The predictions at the queries.
template <class T>
Var<T> predict_in_lanes(const Network& network, Pass<T>& pass);

}  // namespace iclab

#pragma once

#include "nn/spec.h"

// The specifications that each fast path computes. Each is spelt out from the fields that the path
// reads, and compared whole. So a field that is added later, and set, sends a model to the chain.
namespace iclab {

// autodiff's `attend`.
bool fused_attention_accepts(const AttentionSpec& spec);
// lsa_lanes.h, for the whole network.
bool lsa_lanes_accept(const Spec& spec);
// token_tables.h, for the encoder and the first block.
bool token_tables_accept(const Spec& spec);

}  // namespace iclab

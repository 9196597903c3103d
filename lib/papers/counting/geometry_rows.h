#pragma once

#include "papers/claim.h"

namespace iclab {

// The rows of bound-check counting that come from the weights alone: how the embeddings overlap,
// and whether a softmax is sharp enough for sequences of this length.
void report_geometry(Checking& checking, const Model& model, Index length, const Value& fields);

}  // namespace iclab

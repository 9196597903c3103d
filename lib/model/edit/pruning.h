#pragma once

#include "model/model.h"

namespace iclab {

// Removes the heads in `prune`, and in each layer that `keep` names all the others. Heads are
// written LAYER.HEAD.
void prune_heads(Model& model, const Names& keep, const Names& prune);

// Removes the weights that the architecture no longer has a place for.
void drop_unused_weights(Model& model);

}  // namespace iclab

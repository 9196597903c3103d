#pragma once

#include "model/model.h"

namespace iclab {

// Puts a fresh linear map to `classes`, or with 0 to the label itself, in place of the read-out.
// BERT's reads the pooler, which is made too if there is none.
void give_task_head(Model& model, Index classes, Index seed);

}  // namespace iclab

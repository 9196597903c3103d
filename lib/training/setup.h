#pragma once

#include "training/options.h"
#include "training/prompt_queue.h"

namespace iclab {

// Resolves what the plan leaves to the prompts, and returns the model at step 0. Its `options`
// are all that decide the result.
Model starting_model(TrainPlan& plan, PromptQueue& prompts);

}  // namespace iclab

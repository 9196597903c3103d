#pragma once

#include <optional>

#include "training/options.h"
#include "training/prompt_queue.h"

namespace iclab {

// Resolves what the plan leaves to the prompts, and returns the model at step 0. Its `options`
// are all that decide the result.
Model starting_model(TrainPlan& plan, PromptQueue& prompts);

// The checkpoint to go on from, if the file exists. One made with other options is refused.
std::optional<Model> load_checkpoint(const OutputOptions& outputs, const Model& start);

}  // namespace iclab

#pragma once

#include "model/presets/preset.h"

namespace iclab {

struct TrainOptions;

// Other defaults for a new model and its training. Options that are given still win.
enum class Recipe { fast };
inline Names names_of(Recipe /*unused*/) { return {"fast"}; }

void apply_fast_recipe(ArchOptions& arch, TrainOptions& train);

}  // namespace iclab

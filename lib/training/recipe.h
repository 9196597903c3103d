#pragma once

#include "model/presets/preset.h"

namespace iclab {

struct TrainOptions;

// Other defaults for training, and for the shape of a new model. Options that are given still win.
enum class Recipe { fast };
inline Names names_of(Recipe /*unused*/) { return {"fast"}; }

// Muon's rate over --lr, so that --lr alone scales the whole step.
inline constexpr double kFastMuonRate = 4;

void apply_fast_recipe(ArchOptions& arch, TrainOptions& train);

}  // namespace iclab

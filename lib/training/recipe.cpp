#include "training/recipe.h"

#include "core/error.h"
#include "core/text.h"
#include "training/options.h"

namespace iclab {

// Chosen on linear regression in 5 and 8 dimensions. With half the batch, --lr 0.02, --muon-lr 0.03
// and no clipping, a run stayed at the risk of predicting zero, so the rates are well below those.
void apply_fast_recipe(ArchOptions& arch, TrainOptions& train) {
  const std::optional<Preset::Shape>& shape = arch.preset->fast_shape;
  if (!shape) {
    Names tuned;
    for (const Preset& preset : preset_table()) {
      if (preset.fast_shape) tuned.emplace_back(preset.name);
    }
    throw UsageError("--recipe fast does not apply to {}; it is for {}", arch.preset->name,
                     join(tuned));
  }
  arch.layers = shape->layers;
  arch.width = shape->width;
  train.steps = 2000;
  train.optimizer = Method::muon;
  train.momentum = 0.85;
  train.lr = 0.005;
  train.weight_decay = 0.02;
  train.warmup = 100;
  train.schedule = Schedule::linear;
}

}  // namespace iclab

#include "model/presets/preset.h"

namespace iclab {

Preset linear_preset() {
  return {.name = "linear",
          .summary =
              "multi-head linear attention on stacked (x; y) tokens, with a read-in and pre-norm",
          .splits_width = true,
          .layers = 4,
          .layer = {.heads = 8,
                    .mlp_width = 0,
                    .attention = Normaliser::linear,
                    .norm = NormPlace::pre},
          .training = {.lr = 3e-3},
          .finish = [](const ArchOptions& /*arch*/, Spec& spec) { spec.init = Init::small; }};
}

}  // namespace iclab

#include "model/presets/preset.h"

namespace iclab {

Preset attention_preset() {
  return {.name = "attention",
          .summary = "the bare softmax attention of the dual-model paper, on raw (x; y) tokens",
          .takes = Preset::Takes::raw_vectors,
          .may_drop_skips = true,
          .layer = {.mlp_width = 0, .mask = Mask::prefix, .skip = false},
          .training = {.lr = 1e-2},
          .finish = [](const ArchOptions& /*arch*/, Spec& spec) {
            spec.readout.kind = Readout::last_columns;
          }};
}

}  // namespace iclab

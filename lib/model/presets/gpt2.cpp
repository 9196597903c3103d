#include "model/presets/preset.h"

namespace iclab {
namespace {

void finish_gpt2(const ArchOptions& arch, Spec& spec) {
  spec.encoder.bias = spec.readout.bias = true;
  spec.readout.norm = arch.layer.norm == NormPlace::pre;
  for (BlockSpec& block : spec.blocks) {
    if (AttentionSpec* attention = block.find_attention()) attention->bias = true;
  }
}

}  // namespace

Preset gpt2_preset() {
  return {.name = "gpt2",
          .summary =
              "pre-norm causal softmax decoder on interleaved x, y tokens, or on discrete tokens",
          .splits_width = true,
          .layers = 3,
          .positions = PositionScheme::learned,
          .layer = {.heads = 2, .activation = Activation::gelu, .norm = NormPlace::pre},
          .mlp_ratio = 4,
          .layout = Layout::interleaved,
          .mask = Mask::causal,
          .fast_shape = Preset::Shape{.layers = 6, .width = 48},
          .finish = finish_gpt2};
}

}  // namespace iclab

#include "model/presets/preset.h"

namespace iclab {
namespace {

// Only the read-in of vector prompts has a bias. Without one, the first RMSNorm would leave nothing
// of a label token (y, 0, ..) but the sign of y.
void finish_llama(const ArchOptions& arch, Spec& spec) {
  spec.encoder.bias = spec.encoder.layout != Layout::tokens;
  spec.readout.norm = arch.layer.norm == NormPlace::pre;
  for (BlockSpec& block : spec.blocks) block.mlp.bias = false;
}

}  // namespace

Preset llama_preset() {
  return {.name = "llama",
          .summary = "as gpt2, but with RoPE, RMSNorm and SwiGLU, and without biases",
          .splits_width = true,
          .layers = 3,
          .positions = PositionScheme::rope,
          .norm_kind = NormKind::rms,
          .layer = {.heads = 2, .activation = Activation::swiglu, .norm = NormPlace::pre},
          .mlp_ratio = 4,
          .layout = Layout::interleaved,
          .mask = Mask::causal,
          .fast_shape = Preset::Shape{.layers = 6, .width = 48},
          .finish = finish_llama};
}

}  // namespace iclab

#include "model/presets/preset.h"

namespace iclab {
namespace {

void declare_counting(ArchOptions& arch, Options& options) {
  options.add("mixing", arch.mixing,
              "a learned matrix, dot products, or dot products with an extra first token");
  options.add("softmax", arch.softmax, "the same as --attention softmax");
  options.add("embeddings", arch.embeddings,
              "frozen ones are drawn from N(0, I / width) and not trained");
  options.add("embedding-noise", arch.embedding_noise, {0, 1e6},
              "added afresh to each token in training, as a multiple of N(0, I / width); unset, "
              "0.001 for frozen embeddings and otherwise 0");
}

void resolve_counting(ArchOptions& arch) {
  if (arch.softmax) arch.layer.attention = Normaliser::softmax;
  arch.softmax = arch.layer.attention == Normaliser::softmax;
  if (!arch.embedding_noise)
    arch.embedding_noise = arch.embeddings == Embeddings::frozen ? 1e-3 : 0;
}

void finish_counting(const ArchOptions& arch, Spec& spec) {
  spec.init = Init::torch;
  spec.encoder.bos = arch.mixing == Mixing::bos;
  spec.encoder.frozen = arch.embeddings == Embeddings::frozen;
  spec.encoder.noise = *arch.embedding_noise;
  for (BlockSpec& block : spec.blocks) {
    block.mlp_residual.wiring = Wiring::no_skip;
    AttentionSpec* attention = block.find_attention();
    if (attention == nullptr) continue;
    attention->scores = arch.mixing == Mixing::lin ? Scores::learned : Scores::dot;
    attention->divisor = Divisor::one;
    attention->value_projection = false;
  }
  // The last MLP gives the logits.
  spec.readout.kind = Readout::last_columns;
  spec.blocks.back().mlp.outputs = spec.readout.outputs;
}

}  // namespace

Preset counting_preset() {
  return {.name = "counting",
          .summary = "the one-block models of the counting paper, with its initialisation",
          .takes = Preset::Takes::tokens,
          .mlp = Preset::Mlp::required,
          .has_one_head = true,
          .width = 32,
          .layer = {.mlp_width = 32, .attention = Normaliser::linear},
          .mask = Mask::full,
          .training = {.steps = 156500,
                       .batch = 32,
                       .betas = {0.9, 0.98},
                       .eps = 1e-9,
                       .warmup = 0,
                       .schedule = Schedule::constant,
                       .clip = 0},
          .declare = declare_counting,
          .resolve = resolve_counting,
          .finish = finish_counting};
}

}  // namespace iclab

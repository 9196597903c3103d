#include "model/presets/preset.h"

namespace iclab {
namespace {

void declare_lsa(ArchOptions& arch, Options& options) {
  options.add("params", arch.params,
              "the entries of P and Q that are trained; the last two negate the output");
}

void finish_lsa(const ArchOptions& arch, Spec& spec) {
  spec.readout.kind = Readout::last_columns;
  spec.readout.negate = arch.params == PqEntries::block || arch.params == PqEntries::last_row;
  for (BlockSpec& block : spec.blocks) {
    AttentionSpec* attention = block.find_attention();
    if (attention == nullptr) continue;
    attention->scores = Scores::pq;
    attention->scale = 1;
    attention->entries = arch.params;
  }
}

}  // namespace

Preset lsa_preset() {
  return {.name = "lsa",
          .summary = "linear self-attention in P, Q form on raw (x; y) tokens",
          .takes = Preset::Takes::raw_vectors,
          .mlp = Preset::Mlp::none,
          .layer = {.attention = Normaliser::linear},
          .training = {.batch = 1024, .lr = 1e-2, .betas = {0.9, 0.9}},
          .declare = declare_lsa,
          .finish = finish_lsa};
}

}  // namespace iclab

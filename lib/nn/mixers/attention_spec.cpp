#include "nn/mixers/attention_spec.h"

#include "nn/mixers/attention.h"

namespace iclab {

void AttentionSpec::declare(Options& options) {
  options.add("heads", heads, kSizeOrZero, "");
  options.add("key-size", key_size, kSize, "");
  options.add("value-size", value_size, kSize, "");
  options.add("scores", scores, "");
  options.add("scale", scale, {}, "");
  options.add("normaliser", normaliser, "");
  options.add("divisor", divisor, "");
  options.add("mask", mask, "");
  options.add("value-projection", value_projection, "");
  options.add("output-projection", output_projection, "");
  options.add("bias", bias, "");
  options.add("entries", entries, "");
  edits.declare(options);
  options.add("pattern-dropout", pattern_dropout, kDropoutRate, "");
}

double AttentionMixerSpec::numbers_per_token(Index /*width*/, Index tokens) const {
  const Index score_matrices = attention.edits.any() ? 7 : 3;
  Index per_head = score_matrices * tokens + 3 * (attention.key_size + attention.value_size);
  for (const AttentionEdit* edit : attention.edits.active())
    per_head += edit->numbers_per_head(attention, tokens);
  return static_cast<double>(attention.heads) * static_cast<double>(per_head);
}

std::unique_ptr<Mixer> AttentionMixerSpec::build(const Scope& scope, Index width) const {
  return std::make_unique<Attention>(scope, attention, width);
}

AnyMixerSpec make_attention() { return AttentionMixerSpec(); }

AnyMixerSpec attention_mixer(AttentionSpec spec) {
  if (spec.heads == 0) return {};
  AttentionMixerSpec mixer;
  mixer.kind = kAttention;
  mixer.attention = std::move(spec);
  return mixer;
}

}  // namespace iclab

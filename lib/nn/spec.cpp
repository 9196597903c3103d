#include "nn/spec.h"

#include <algorithm>

#include "core/error.h"

namespace iclab {

void EncoderSpec::declare(Options& options) {
  options.add("layout", layout, "");
  options.add("label-token", label_token, "");
  options.add("dim", dim, kSizeOrZero, "");
  options.add("label-dim", label_dim, kSize, "");
  options.add("vocab", vocab, kSizeOrZero, "");
  options.add("width", width, kSize, "");
  options.add("read-in", read_in, "");
  options.add("bias", bias, "");
  options.add("bos", bos, "");
  options.add("frozen", frozen, "");
  options.add("noise", noise, {0, 1e6}, "");
  options.add("positions", positions, "");
  options.add("context", context, kSizeOrZero, "");
  options.add("token-types", token_types, kSizeOrZero, "");
  options.add("norm", norm, "");
  options.add("dropout", dropout, kDropoutRate, "");
}

Index EncoderSpec::token_width() const {
  if (layout == Layout::inputs) return dim;
  return layout == Layout::stacked || label_token != LabelToken::padded ? dim + label_dim
                                                                        : std::max(dim, label_dim);
}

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
  options.add("wiring", wiring, "");
  modified.declare(options);
  options.add("pattern-dropout", pattern_dropout, kDropoutRate, "");
  options.add("dropout", dropout, kDropoutRate, "");
}

void MlpSpec::declare(Options& options) {
  options.add("hidden", hidden, kSizeOrZero, "");
  options.add("outputs", outputs, kSize, "");
  options.add("activation", activation, "");
  options.add("wiring", wiring, "");
  options.add("dropout", dropout, kDropoutRate, "");
}

void ReadoutSpec::declare(Options& options) {
  options.add("kind", kind, "");
  options.add("outputs", outputs, kSize, "");
  options.add("norm", norm, "");
  options.add("bias", bias, "");
  options.add("negate", negate, "");
  options.add("loss", loss, "");
  options.add("loss-on", loss_on, "");
  options.add("pooler", pooler, "");
  options.add("dropout", dropout, kDropoutRate, "");
}

void Spec::declare(Options& options) {
  options.add("init", init, "");
  options.add("norm-eps", norm_eps, kPositive, "");
}

bool Spec::can_predict_examples() const {
  if (encoder.layout == Layout::tokens || encoder.layout == Layout::stacked)
    return encoder.layout == Layout::tokens;
  return std::ranges::all_of(blocks, [](const BlockSpec& block) {
    return block.attention.heads == 0 || block.attention.mask == Mask::causal;
  });
}

bool Spec::has_dropout() const {
  return encoder.dropout > 0 || readout.dropout > 0 ||
         std::ranges::any_of(blocks, [](const BlockSpec& block) {
           return block.attention.pattern_dropout + block.attention.dropout + block.mlp.dropout > 0;
         });
}

// As in BERT and GPT-2, a read-out has dropout only after a pooler.
void Spec::set_dropout(double rate) {
  encoder.dropout = rate;
  for (BlockSpec& block : blocks)
    block.attention.pattern_dropout = block.attention.dropout = block.mlp.dropout = rate;
  readout.dropout = readout.pooler ? rate : 0;
}

std::string Spec::weights_prefix(Index layer) const {
  return block_prefix(blocks[layer].tied_to.value_or(layer));
}

std::string block_prefix(Index layer) { return fmt::format("blocks.{}.", layer); }

Value to_value(const Spec& spec) {
  Value::Array blocks;
  for (const auto& block : spec.blocks) {
    Value& stored = blocks.emplace_back(Value::object());
    if (block.attention.heads > 0) stored.set("attention", values_of(block.attention));
    if (block.mlp.hidden > 0) stored.set("mlp", values_of(block.mlp));
    if (block.tied_to) stored.set("tied-to", *block.tied_to);
  }
  return Value::object({{"encoder", values_of(spec.encoder)},
                        {"blocks", blocks},
                        {"readout", values_of(spec.readout)}})
      .merge(values_of(spec));
}

Spec parse_spec(const Value& stored) {
  Value rest = stored;
  Spec spec;
  spec.encoder = from_values<EncoderSpec>(rest.take("encoder"), "the encoder");
  spec.readout = from_values<ReadoutSpec>(rest.take("readout"), "the read-out");
  Value blocks = rest.take("blocks");
  for (Value& fields : blocks.as_array()) {
    BlockSpec& block = spec.blocks.emplace_back();
    block.attention = from_values<AttentionSpec>(fields.take("attention"), "attention");
    block.attention.modified.resolve();
    block.mlp = from_values<MlpSpec>(fields.take("mlp"), "an MLP");
    Options options;
    options.add("tied-to", block.tied_to, kLayers, "");
    options.apply(fields, "a block", "");
  }
  Options::of(spec).apply(rest, "the architecture", "");
  return spec;
}

}  // namespace iclab

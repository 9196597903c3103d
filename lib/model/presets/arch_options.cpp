#include "model/presets/preset.h"

namespace iclab {

ArchOptions::ArchOptions(const Preset& chosen)
    : preset(&chosen),
      layer(chosen.layer),
      layers(chosen.layers),
      width(chosen.width),
      positions(chosen.positions) {}

void LayerOptions::declare(Options& options, const Preset& preset) {
  if (!preset.has_one_head) options.add("heads", heads, kSize, "attention heads in a layer");
  if (preset.mlp != Preset::Mlp::none) {
    options.add("mlp-width", mlp_width, preset.mlp == Preset::Mlp::required ? kSize : kSizeOrZero,
                "hidden units of the MLP; 0 for none, and 4 x width if unset");
    options.add("activation", activation, "of the MLP");
  }
  options.add("attention", attention, "what turns scores into a pattern");
  options.add("mask", mask,
              "the keys that a token sees; unset, causal for gpt2 and for linear on tokens, full "
              "for counting, and otherwise labelled");
  options.add("norm", norm, "where layer normalisation goes");
  if (preset.may_drop_skips) options.add("skip", skip, "add each sublayer's input to its output");
  edits.declare(options);
  options.add("mixer", mixer, "how tokens see each other; unset, attention")
      .shown_as("NAME[:KEY=VALUE,..]");
}

Names attention_option_names() {
  AttentionEdits edits;
  Names names = names_in(Options::of(edits).list());
  names.insert(names.begin(), {"heads", "attention", "mask"});
  return names;
}

void ArchOptions::declare(Options& options) {
  options.add("layers", layers, {1, kLayers.high}, "blocks");
  if (!preset->has_raw_tokens()) options.add("width", width, kSize, "of the residual stream");
  layer.declare(options, *preset);
  if (preset->declare != nullptr) preset->declare(*this, options);
  options.add("layout", layout,
              "how points become tokens; unset, the preset's own, or tokens for token prompts");
  if (preset->takes == Preset::Takes::anything)
    options.add("label-token", label_token,
                "in the interleaved layout: y padded to the size of x, (0; y), or (x; y)");
  options.add("positions", positions, "a vector for each position");
  options.add("tie-layers", tie_layers, "all layers share the weights of the first");
  options
      .add("layer", per_layer,
           "other choices for one layer, counted from 0: heads, mlp-width, activation, attention, "
           "mask, norm, mixer and its settings, tied-to, and the modifications of attention")
      .shown_as("I:KEY=VALUE,..");
  options.add("loss", loss, "unset, cross-entropy for tokens and classes, and otherwise mse");
  options.add("context", context, kSize,
              "the most tokens in a prompt; unset, from the first prompts");
  if (!preset->has_raw_tokens()) {
    options.add("vocab", vocab, kSize, "different tokens; unset, from the first prompts");
    options.add("classes", classes, kSize,
                "classes of cross-entropy; unset, from the first prompts");
  }
}

}  // namespace iclab

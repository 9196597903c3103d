// The options of the presets and their defaults. presets.cpp expands them.
#include "model/presets/presets.h"

namespace iclab {

std::string summary_of(Preset preset) {
  const Names summaries{
      "pre-norm causal softmax decoder on interleaved x, y tokens, or on discrete tokens",
      "multi-head linear attention on stacked (x; y) tokens, with a read-in and pre-norm",
      "linear self-attention in P, Q form on raw (x; y) tokens",
      "the one-block models of the counting paper, with its initialisation",
      "the bare softmax attention of the dual-model paper, on raw (x; y) tokens"};
  return summaries[static_cast<std::size_t>(preset)];
}

ArchOptions::ArchOptions(Preset preset) {
  switch (preset) {
    case Preset::gpt2:
      layers = 3;
      positions = Positions::learned;
      layer = {.preset = preset, .heads = 2};
      break;
    case Preset::linear:
      layers = 4;
      layer = {.preset = preset,
               .heads = 8,
               .mlp_width = 0,
               .activation = Activation::relu,
               .attention = Normaliser::linear};
      break;
    case Preset::lsa:
      layer = {.preset = preset, .attention = Normaliser::linear, .norm = NormPlace::none};
      break;
    case Preset::counting:
      width = 32;
      layer = {.preset = preset,
               .mlp_width = 32,
               .activation = Activation::relu,
               .attention = Normaliser::linear,
               .norm = NormPlace::none};
      break;
    case Preset::attention:
      layer = {.preset = preset,
               .mlp_width = 0,
               .activation = Activation::relu,
               .mask = Mask::prefix,
               .norm = NormPlace::none,
               .skip = false};
      break;
  }
}

void LayerOptions::declare(Options& options) {
  if (preset != Preset::counting) options.add("heads", heads, kSize, "attention heads in a layer");
  if (preset != Preset::lsa) {
    options.add("mlp-width", mlp_width, preset == Preset::counting ? kSize : kSizeOrZero,
                "hidden units of the MLP; 0 for none, and 4 x width if unset");
    options.add("activation", activation, "of the MLP");
  }
  options.add("attention", attention, "what turns scores into a pattern");
  options.add("mask", mask,
              "the keys that a token sees; unset, causal for gpt2 and for linear on tokens, full "
              "for counting, and otherwise labelled");
  options.add("norm", norm, "where layer normalisation goes");
  if (preset == Preset::attention)
    options.add("skip", skip, "add each sublayer's input to its output");
  modified.declare(options);
}

void ArchOptions::declare(Options& options) {
  const Preset preset = layer.preset;
  options.add("layers", layers, {1, kLayers.high}, "blocks");
  if (!layer.has_raw_tokens()) options.add("width", width, kSize, "of the residual stream");
  layer.declare(options);
  if (preset == Preset::lsa) {
    options.add("params", params,
                "the entries of P and Q that are trained; the last two negate the output");
  }
  if (preset == Preset::counting) {
    options.add("mixing", mixing,
                "a learned matrix, dot products, or dot products with an extra first token");
    options.add("softmax", softmax, "the same as --attention softmax");
    options.add("embeddings", embeddings,
                "frozen ones are drawn from N(0, I / width) and not trained");
    options.add("embedding-noise", embedding_noise, {0, 1e6},
                "added afresh to each token in training, as a multiple of N(0, I / width); unset, "
                "0.001 for frozen embeddings and otherwise 0");
  }
  options.add("layout", layout,
              "how points become tokens; unset, the preset's own, or tokens for token prompts");
  if (preset == Preset::gpt2 || preset == Preset::linear)
    options.add("label-token", label_token,
                "in the interleaved layout: y padded to the size of x, (0; y), or (x; y)");
  options.add("positions", positions, "a vector for each position");
  options.add("tie-layers", tie_layers, "all layers share the weights of the first");
  options
      .add("layer", per_layer,
           "other choices for one layer, counted from 0: heads, mlp-width, activation, attention, "
           "mask, norm, tied-to, and the modifications of attention")
      .shown_as("I:KEY=VALUE,..");
  options.add("loss", loss, "unset, cross-entropy for tokens and classes, and otherwise mse");
  options.add("context", context, kSize,
              "the most tokens in a prompt; unset, from the first prompts");
  if (!layer.has_raw_tokens()) {
    options.add("vocab", vocab, kSize, "different tokens; unset, from the first prompts");
    options.add("classes", classes, kSize,
                "classes of cross-entropy; unset, from the first prompts");
  }
}

}  // namespace iclab

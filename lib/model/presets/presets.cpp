#include "model/presets/presets.h"

#include <cmath>

#include "core/error.h"
#include "core/text.h"

namespace iclab {
namespace {

Layout resolve_layout(const ArchOptions& options, const PromptSizes& sizes) {
  const Preset preset = options.layer.preset;
  const bool has_tokens = sizes.dim == 0;
  const std::string inputs = inputs_text(sizes.dim, sizes.label_dim);
  if (has_tokens ? options.layer.has_raw_tokens() : preset == Preset::counting) {
    throw UsageError("--arch {} cannot take prompts of {}; gpt2 and linear can", name_of(preset),
                     inputs);
  }
  const Layout for_gpt2 = sizes.labels_follow ? Layout::inputs : Layout::interleaved;
  const Layout for_vectors = preset == Preset::gpt2 ? for_gpt2 : Layout::stacked;
  const Layout layout = options.layout.value_or(has_tokens ? Layout::tokens : for_vectors);
  if (has_tokens != (layout == Layout::tokens) ||
      (options.layer.has_raw_tokens() && layout != Layout::stacked)) {
    throw UsageError("--layout {} does not apply to {} on prompts of {}", name_of(layout),
                     name_of(preset), inputs);
  }
  if (options.label_token != LabelToken::padded && layout != Layout::interleaved)
    throw UsageError("--label-token does not apply to the layout {}", name_of(layout));
  return layout;
}

// Sets an option that is needed and unset, and refuses one that is set and not needed.
void resolve(std::optional<Index>& option, bool is_needed, Index fallback, std::string_view name,
             std::string_view owners) {
  if (!is_needed && option) throw UsageError("--{} applies only to {}", name, owners);
  if (!is_needed || option) return;
  if (fallback < 1 || static_cast<double>(fallback) > kSize.high) {
    throw UsageError("the prompts give no --{} within 1..{}; are they {}?", name, kSize.high,
                     owners);
  }
  option = fallback;
}

void resolve(ArchOptions& options, const PromptSizes& sizes) {
  LayerOptions& layer = options.layer;
  const Layout layout = *(options.layout = resolve_layout(options, sizes));
  const bool has_tokens = layout == Layout::tokens;
  if (layer.has_raw_tokens()) options.width = sizes.dim + sizes.label_dim;
  if (!layer.mlp_width) layer.mlp_width = layer.preset == Preset::gpt2 ? 4 * options.width : 0;
  if (!layer.mask)
    layer.mask = layer.preset == Preset::gpt2 || has_tokens ? Mask::causal : Mask::labelled;
  if (options.softmax) layer.attention = Normaliser::softmax;
  options.softmax = layer.attention == Normaliser::softmax;
  if (!options.embedding_noise)
    options.embedding_noise = options.embeddings == Embeddings::frozen ? 1e-3 : 0;
  if (!options.loss)
    options.loss = has_tokens || (sizes.has_categories && !layer.has_raw_tokens())
                       ? Loss::cross_entropy
                       : Loss::mse;
  if (layer.has_raw_tokens() && options.loss != Loss::mse)
    throw UsageError("--arch {} has only the loss mse", name_of(layer.preset));

  const Index tokens = layout == Layout::interleaved
                           ? 2 * sizes.length
                           : sizes.length + (options.mixing == Mixing::bos ? 1 : 0);
  resolve(options.context, options.positions == Positions::learned || options.mixing == Mixing::lin,
          tokens, "context", "models that learn something per position");
  resolve(options.vocab, has_tokens, sizes.vocab, "vocab", "token prompts");
  resolve(options.classes, options.loss == Loss::cross_entropy, sizes.classes, "classes",
          "class numbers under --loss cross-entropy");
}

Wiring wiring_of(const LayerOptions& layer) {
  if (layer.norm == NormPlace::none) return layer.skip ? Wiring::skip : Wiring::no_skip;
  if (!layer.skip) throw UsageError("--norm {} needs --skip", name_of(layer.norm));
  return layer.norm == NormPlace::pre ? Wiring::pre_norm : Wiring::post_norm;
}

BlockSpec block_of(const LayerOptions& layer, const ArchOptions& options) {
  const Index width = options.width;
  const Wiring wiring = wiring_of(layer);
  const bool splits_width = layer.preset == Preset::gpt2 || layer.preset == Preset::linear;
  if (splits_width && width % layer.heads != 0) {
    throw UsageError("--width {} is not a multiple of --heads {}", width, layer.heads);
  }
  const Index size = splits_width ? width / layer.heads : width;
  BlockSpec block{.attention = {.heads = layer.heads,
                                .key_size = size,
                                .value_size = size,
                                .scale = 1 / std::sqrt(static_cast<double>(size)),
                                .normaliser = layer.attention,
                                .divisor = Divisor::keys,
                                .mask = *layer.mask,
                                .output_projection = splits_width,
                                .bias = layer.preset == Preset::gpt2,
                                .wiring = wiring,
                                .modified = layer.modified},
                  .mlp = {*layer.mlp_width, width, layer.activation, wiring}};
  block.attention.modified.resolve();
  if (layer.preset == Preset::lsa) {
    block.attention.scores = Scores::pq;
    block.attention.scale = 1;
    block.attention.entries = options.params;
  } else if (layer.preset == Preset::counting) {
    block.attention.scores = options.mixing == Mixing::lin ? Scores::learned : Scores::dot;
    block.attention.divisor = Divisor::one;
    block.attention.value_projection = false;
    block.mlp.wiring = Wiring::no_skip;
  }
  return block;
}

std::vector<BlockSpec> blocks_of(const ArchOptions& options) {
  std::vector<LayerOptions> layers(options.layers, options.layer);
  std::vector<std::optional<Index>> ties(options.layers);
  if (options.tie_layers) std::fill(ties.begin() + 1, ties.end(), 0);
  for (const auto& text : options.per_layer) {
    at_place("--layer " + text, [&] {
      const auto [number, settings] = parse_named_settings(text);
      const Index i = parse_integer(number).value_or(-1);
      if (i < 0 || i >= options.layers)
        throw UsageError("the layers are 0..{}", options.layers - 1);
      Options choices = Options::of(layers[i]);
      choices.add("tied-to", ties[i], kLayers, "");
      choices.apply(settings, "a layer of " + name_of(options.layer.preset), "");
    });
  }
  std::vector<BlockSpec> blocks;
  for (Index i = 0; i < options.layers; ++i)
    blocks.emplace_back(block_of(layers[i], options)).tied_to = ties[i];
  return blocks;
}

}  // namespace

Spec expand_preset(ArchOptions& options, const PromptSizes& sizes) {
  const Preset preset = options.layer.preset;
  if (preset == Preset::counting && !options.layer.mask) options.layer.mask = Mask::full;
  resolve(options, sizes);
  Spec spec;
  spec.encoder = {.layout = *options.layout,
                  .label_token = options.label_token,
                  .dim = sizes.dim,
                  .label_dim = sizes.label_dim,
                  .vocab = options.vocab.value_or(0),
                  .width = options.width,
                  .read_in = !options.layer.has_raw_tokens(),
                  .bias = preset == Preset::gpt2,
                  .bos = options.mixing == Mixing::bos,
                  .frozen = options.embeddings == Embeddings::frozen,
                  .noise = *options.embedding_noise,
                  .positions = options.positions,
                  .context = options.context.value_or(0)};
  spec.blocks = blocks_of(options);
  options.layer.modified.resolve();  // after the layers have made their own choices
  spec.readout = {.outputs = options.classes.value_or(sizes.label_dim), .loss = *options.loss};
  spec.readout.loss_on = spec.can_predict_examples() ? Coverage::all : Coverage::queries;
  switch (preset) {
    case Preset::gpt2:
      spec.readout.norm = options.layer.norm == NormPlace::pre;
      spec.readout.bias = true;
      break;
    case Preset::linear:
      spec.init = Init::small;
      break;
    case Preset::lsa:
      spec.readout.kind = Readout::last_columns;
      spec.readout.negate =
          options.params == PqEntries::block || options.params == PqEntries::last_row;
      break;
    case Preset::attention:
      spec.readout.kind = Readout::last_columns;
      break;
    case Preset::counting:  // the last MLP gives the logits
      spec.init = Init::torch;
      spec.readout.kind = Readout::last_columns;
      spec.blocks.back().mlp.outputs = spec.readout.outputs;
      break;
  }
  return spec;
}

}  // namespace iclab

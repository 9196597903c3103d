#include "model/edit/editing.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "model/edit/pruning.h"
#include "model/selectors.h"
#include "nn/initialise.h"

namespace iclab {
namespace {

std::vector<Index> chosen_layers(const Model& model, const EditOptions& options) {
  for (const Index layer : options.layers) require_layer(model.spec, layer);
  std::vector<Index> layers;
  for (Index layer = 0; layer < std::ssize(model.spec.blocks); ++layer) {
    if (options.layers.empty() || std::ranges::count(options.layers, layer) > 0)
      layers.push_back(layer);
  }
  return layers;
}

void remove_modifications(Model& model, const EditOptions& options) {
  if (!options.plain) return;
  for (const Index layer : chosen_layers(model, options))
    model.spec.blocks[layer].attention.modified = {};
  drop_unused_weights(model);
}

// An augmentation that a layer has already keeps its weights. Features are drawn again.
void modify_attention(Model& model, const EditOptions& options) {
  const Value changes = values_of(options.modified);
  if (changes.as_object().empty()) return;
  for (const Index layer : chosen_layers(model, options)) {
    BlockSpec& block = model.spec.blocks[layer];
    if (block.attention.heads == 0) continue;
    Modifications& modified = block.attention.modified;
    const auto form = options.modified.augment_form;
    if (form && modified.augment && form != modified.augment_form) {
      throw UsageError("layer {} is augmented in the {} form; add --plain to discard those weights",
                       layer, name_of(*modified.augment_form));
    }
    const auto earlier = modified.augment;
    Options::of(modified).apply(changes, "attention");
    if (earlier && earlier != modified.augment) modified.augment = Augmented::both;
    modified.resolve();
    if (options.modified.features)
      model.weights.erase(model.spec.weights_prefix(layer) + "attn.features");
  }
  drop_unused_weights(model);
  add_missing_weights(model.weights, model.spec, options.seed.value_or(0), 1,
                      dtype_of(model.precision));
}

// Rows show each modification as in the first layer that has it, and the layers unless all are
// alike.
void describe_modifications(Model& model) {
  Modifications none;
  const Options all = Options::of(none);
  for (const Option& option : all.list()) model.options.take(option.name);
  model.options.take("modified-layers");
  Value::Array layers;
  bool are_alike = true;
  for (Index layer = 0; layer < std::ssize(model.spec.blocks); ++layer) {
    const Modifications& modified = model.spec.blocks[layer].attention.modified;
    model.options.fill(values_of(modified));
    if (modified.any()) layers.emplace_back(layer);
    are_alike =
        are_alike && values_of(modified) == values_of(model.spec.blocks[0].attention.modified);
  }
  if (!are_alike || model.options.has("layer"))
    model.options.set("modified-layers", layers.empty() ? "none" : Value(layers).text());
}

void switch_attention(Model& model, const EditOptions& options) {
  if (!options.attention) return;
  for (const Index layer : chosen_layers(model, options))
    model.spec.blocks[layer].attention.normaliser = *options.attention;
  Names kinds;  // one for each layer, or one for all
  for (const auto& block : model.spec.blocks) kinds.push_back(name_of(block.attention.normaliser));
  const bool is_uniform =
      std::ranges::count(kinds, name_of(*options.attention)) == std::ssize(kinds);
  model.options.set("attention", is_uniform ? name_of(*options.attention) : join(kinds, ","));
  if (model.options.has("softmax"))
    model.options.set("softmax", options.attention == Normaliser::softmax);
}

}  // namespace

void EditOptions::declare(Options& options) {
  options.add("prune", prune, "remove this head, counted from 0").shown_as("LAYER.HEAD");
  options.add("keep", keep, "in this head's layer, remove all that are not kept")
      .shown_as("LAYER.HEAD");
  options.add("attention", attention, "switch to this attention, keeping the weights");
  options.add("plain", plain,
              "remove the modifications below, with their weights, before adding any");
  modified.declare(options);
  options.add("layers", layers, kLayers, "the layers to switch or modify; unset, all");
  paste.declare(options);
  options.add("seed", seed, kCount, "of all new weights and random features; unset, 0");
  options.add("name", name, "of the new model; unset, the old name").shown_as("NAME");
}

Model edit_model(Model model, const EditOptions& options) {
  const std::string before = checksum(to_record(model));
  model.checkpoint = {};
  model.optimizer_state.clear();
  const bool modifies = options.plain || !values_of(options.modified).as_object().empty();
  if (!options.layers.empty() && !options.attention && !modifies)
    throw UsageError("--layers applies only with --attention or a modification of it");
  const bool has_new_embedding = options.paste.cut && !options.paste.lower;
  if (options.seed && !modifies && !has_new_embedding)
    throw UsageError("--seed applies only with a modification, or with --cut and no --paste");
  remove_modifications(model, options);
  prune_heads(model, options.keep, options.prune);
  switch_attention(model, options);
  modify_attention(model, options);
  const Network checked(model.spec);
  model = cut_and_paste(std::move(model), options.paste, options.seed.value_or(0));
  if (modifies || options.paste.cut) describe_modifications(model);
  if (!options.name.empty()) model.name = options.name;
  Value entry =
      Value::object({{"tool", "edit-model"}, {"options", values_of(options)}, {"model", before}});
  if (options.paste.lower) entry.set("pasted", checksum(to_record(*options.paste.lower)));
  model.history.as_array().push_back(std::move(entry));
  return model;
}

}  // namespace iclab

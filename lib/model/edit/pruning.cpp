#include "model/edit/pruning.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/error.h"
#include "core/text.h"
#include "model/edit/pasting.h"
#include "model/selectors.h"
#include "nn/network.h"

namespace iclab {
namespace {

// The listed heads of a tensor that is seen as [outer, heads, rest].
Tensor with_heads(const Tensor& tensor, std::size_t axis, Index heads,
                  const std::set<Index>& kept) {
  Shape shape = tensor.shape();
  const Index outer = axis == 0 ? 1 : shape[0];
  const Index piece = tensor.byte_count() / outer / heads;
  shape[axis] = shape[axis] / heads * std::ssize(kept);
  Tensor result(tensor.dtype(), shape);
  std::byte* next = result.bytes().data();
  for (Index i = 0; i < outer; ++i) {
    for (const Index head : kept)
      next = std::copy_n(&tensor.bytes()[(i * heads + head) * piece], piece, next);
  }
  return result;
}

// Gives every tied layer weights of its own, since a head is pruned in one layer only.
void untie(Model& model) {
  for (Index layer = 0; layer < std::ssize(model.spec.blocks); ++layer) {
    const auto owner = std::exchange(model.spec.blocks[layer].tied_to, std::nullopt);
    if (!owner) continue;
    copy_layer_weights(model.weights, *owner, model.weights, layer);
    model.options.set("tie-layers", false);
  }
}

void keep_heads(Model& model, Index layer, const std::set<Index>& kept) {
  BlockSpec& block = model.spec.blocks[layer];
  AttentionSpec attention = block.attention();
  const Wiring wiring = block.mixer_residual.wiring;
  const bool adds_only_heads =
      !attention.bias && (wiring == Wiring::skip || wiring == Wiring::pre_norm);
  if (kept.empty() && !adds_only_heads) {
    throw UsageError(
        "layer {} must keep a head, since its attention has a bias, a norm after it, or no skip",
        layer);
  }
  if (std::ranges::any_of(attention.edits.active(), &AttentionEdit::joins_heads)) {
    throw UsageError(
        "the heads of layer {} share an augmentation, so none can be removed; prune before "
        "augmenting, or use eval-risk --mask-head",
        layer);
  }
  for (const std::string name : {"q.weight", "q.bias", "k.weight", "k.bias", "v.weight", "v.bias",
                                 "o.weight", "P", "Q", "scores"}) {
    const auto found = model.weights.find(block_prefix(layer) + "attn." + name);
    if (found != model.weights.end())
      found->second = with_heads(found->second, name == "o.weight" ? 1 : 0, attention.heads, kept);
  }
  attention.heads = std::ssize(kept);
  block.mixer = attention_mixer(attention);
}

// As in "1.4 2.0". Heads are numbered anew after each pruning, so an earlier one stays in front.
std::string kept_text(const Value& earlier, const std::map<Index, std::set<Index>>& kept) {
  Names parts;
  for (const auto& [layer, heads] : kept) {
    if (heads.empty()) parts.push_back(fmt::format("{}.none", layer));
    for (const Index head : heads) parts.push_back(HeadId{layer, head}.text());
  }
  return (earlier.is_null() ? "" : earlier.text() + ", then ") + join(parts, " ");
}

}  // namespace

void drop_unused_weights(Model& model) {
  const Network network(model.spec);
  const Names used = names_in(network.parameters().all());
  std::erase_if(model.weights,
                [&](const auto& entry) { return std::ranges::count(used, entry.first) == 0; });
}

void prune_heads(Model& model, const Names& keep, const Names& prune) {
  std::map<Index, std::set<Index>> kept;
  for (const auto& text : keep) {
    const HeadId id = at_place("--keep", [&] { return parse_head(model.spec, text); });
    kept[id.layer].insert(id.head);
  }
  for (const auto& text : prune) {
    const HeadId id = at_place("--prune", [&] { return parse_head(model.spec, text); });
    if (std::ranges::count(keep, text) > 0) throw UsageError("{} is both kept and pruned", text);
    const auto [entry, is_new] = kept.try_emplace(id.layer);
    for (Index head = 0; is_new && head < model.spec.blocks[id.layer].attention().heads; ++head)
      entry->second.insert(head);
    entry->second.erase(id.head);
  }
  if (kept.empty()) return;
  untie(model);
  for (const auto& [layer, heads] : kept) keep_heads(model, layer, heads);
  drop_unused_weights(model);
  Value::Array heads;
  for (const auto& block : model.spec.blocks)
    heads.push_back(block.has_other_mixer() ? Value("-") : Value(block.attention().heads));
  model.options.set("pruned-to", Value(heads).text());
  model.options.set("kept-heads", kept_text(model.options.get("kept-heads"), kept));
}

}  // namespace iclab

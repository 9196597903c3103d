#include "papers/dual_model/dual_hooks.h"

#include "model/selectors.h"
#include "papers/dual_model/edits/random_features.h"

namespace iclab {

DualHooks::DualHooks(const Model& model, const TokenLayout& layout, DualTraining training,
                     bool by_step)
    : findings(model.spec.blocks.size()),
      model_(model),
      spec_(model.spec),
      layout_(layout),
      training_(training),
      by_step_(by_step) {}

bool DualHooks::wants(const HookPoint& point) const {
  return point.block >= 0 && !point.is_on_request && point.rows != HookPoint::Rows::scores &&
         why_no_dual(spec_.blocks[point.block].attention()).empty();
}

Var DualHooks::apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> /*slabs*/) {
  const Index layer = point.block;
  const BlockSpec& block = spec_.blocks[layer];
  const std::string name(short_name(point));
  const Vectors& rows = seen_[name] = {x->cols, tape.download(x)};
  if (name == "resid_mid")
    findings[layer].skip.add(predict_stream(layer, false), rows[x->rows - 1]);
  if (name == "resid_post" && block.mlp.hidden > 0 && why_no_dual(block).empty())
    findings[layer].block.add(predict_stream(layer, true), rows[x->rows - 1]);
  if (name != "z") return x;
  const auto outputs = tape.array<double>(x->size());
  std::ranges::copy(rows.numbers, outputs.begin());
  replace_heads(layer, outputs);
  return tape.constant(x->rows, x->cols, outputs);
}

Head DualHooks::head_of(Index layer, Index head) const {
  const AttentionSpec& spec = spec_.blocks[layer].attention();
  return {head_part(seen_.at(scored_hook(spec, "q")), head, spec.heads, spec.key_size),
          head_part(seen_.at(scored_hook(spec, "k")), head, spec.heads, spec.key_size),
          head_part(seen_.at("v"), head, spec.heads, spec.value_size), spec.scale};
}

void DualHooks::replace_heads(Index layer, std::span<double> outputs) {
  const AttentionSpec& spec = spec_.blocks[layer].attention();
  Vectors directions{spec.key_size};
  if (spec.edits.get<RandomFeatures>().is_on())
    directions.append(BlockMaps(model_, layer).weight("attn.features"));
  heads_.clear();
  for (Index head = 0; head < spec.heads; ++head) {
    const DualHead& dual =
        heads_.emplace_back(head_of(layer, head), directions, spec, layout_, training_);
    const auto own = [&](Index token) {
      return outputs.subspan((token * spec.heads + head) * spec.value_size, spec.value_size);
    };
    watch_last_token(layer, dual, own(layout_.tokens() - 1));
    const Vectors ours = dual.outputs();
    for (Index token = 0; token < layout_.tokens(); ++token) {
      findings[layer].heads.add(ours[token], own(token));
      std::ranges::copy(ours[token], own(token).begin());
    }
  }
}

void DualHooks::watch_last_token(Index layer, const DualHead& dual,
                                 std::span<const double> output) {
  const AttentionSpec& spec = spec_.blocks[layer].attention();
  const Index last = layout_.tokens() - 1;
  const auto heads = static_cast<double>(spec.heads);
  DualFindings& found = findings[layer];
  if (by_step_) {
    std::size_t step = 0;
    dual.trained(last, dual.targets(), [&](const DualModel& model) {
      if (step == found.by_step.size()) found.by_step.push_back(0);
      found.by_step[step++] += relative_distance(model.predict(last), output) / heads;
    });
  }
  if (spec.edits.get<RandomFeatures>().is_on()) {
    const DualHead exact(dual.head(), {}, spec, layout_, {});
    found.to_exact_softmax +=
        relative_distance(output, exact.trained(last, exact.targets()).predict(last)) / heads;
    const Index keys = dual.head().keys.count();
    for (Index key = 0; key < keys; ++key)
      found.square_sum += square_of_sum(dual.head(), key, last) / heads / static_cast<double>(keys);
  }
}

// Each head's dual model is trained on the values G W_O v_j, and all share one frozen bias.
std::vector<double> DualHooks::predict_stream(Index layer, bool after_mlp) const {
  const BlockMaps maps(model_, layer);
  const Index last = layout_.tokens() - 1;
  const auto finished = [&](std::vector<double> x, bool with_bias) {
    if (after_mlp) x = maps.through_mlp(x, seen_.at("pre")[last], with_bias);
    return x;
  };
  std::vector<double> sum = finished(maps.attention_offset(seen_.at("resid_pre")[last]), true);
  for (Index head = 0; head < std::ssize(heads_); ++head) {
    const DualHead& dual = heads_[head];
    Vectors targets{std::ssize(sum)};
    for (Index key = 0; key < dual.targets().count(); ++key)
      targets.append(finished(maps.into_stream(head, dual.targets()[key]), false));
    std::ranges::transform(sum, dual.trained(last, targets).predict(last), sum.begin(),
                           std::plus());
  }
  return sum;
}

}  // namespace iclab

#include "papers/dual_model/dual_hooks.h"

namespace iclab {

DualHooks::DualHooks(const Spec& spec, const Pass<double>& pass, DualTraining training,
                     bool by_step)
    : findings(spec.blocks.size()),
      spec_(spec),
      pass_(pass),
      layout_(spec.encoder, pass.prompts.front()),
      training_(training),
      by_step_(by_step) {}

bool DualHooks::wants(const HookPoint& point) const {
  return point.block >= 0 && point.rows != HookPoint::Rows::scores &&
         why_no_dual(spec_.blocks[point.block].attention).empty();
}

void DualHooks::visit(const HookPoint& point, Index /*prompt*/, const Slab<double>& slab) {
  const Index layer = point.block;
  const BlockSpec& block = spec_.blocks[layer];
  const std::string name =
      point.name.substr(point.name.rfind("hook_") + std::string_view("hook_").size());
  const auto last_row = [&] { return slab.row(slab.rows - 1); };
  if (name == "z") {
    replace_heads(layer, slab);
  } else if (name == "resid_mid") {
    findings[layer].skip.add(predict_stream(layer, false), last_row());
  } else if (name == "resid_post" && block.mlp.hidden > 0 && why_no_dual(block).empty()) {
    findings[layer].block.add(predict_stream(layer, true), last_row());
  } else {
    seen_[name] = {slab.cols, {slab.data, slab.data + slab.rows * slab.cols}};
  }
}

Head DualHooks::head_of(Index layer, Index head) const {
  const AttentionSpec& spec = spec_.blocks[layer].attention;
  return {head_part(seen_.at("q"), head, spec.key_size),
          head_part(seen_.at("k"), head, spec.key_size),
          head_part(seen_.at("v"), head, spec.value_size), spec.scale};
}

void DualHooks::replace_heads(Index layer, const Slab<double>& outputs) {
  const AttentionSpec& spec = spec_.blocks[layer].attention;
  Vectors directions{spec.key_size};
  if (spec.modified.features)
    directions.append(BlockMaps(spec_, layer, pass_).weight("attn.features"));
  heads_.clear();
  for (Index head = 0; head < spec.heads; ++head) {
    const DualHead& dual =
        heads_.emplace_back(head_of(layer, head), directions, spec, layout_, training_);
    const auto own = [&](Index token) {
      return outputs.row(token).subspan(head * spec.value_size, spec.value_size);
    };
    watch_last_token(layer, dual, own(outputs.rows - 1));
    const Vectors ours = dual.outputs();
    for (Index token = 0; token < outputs.rows; ++token) {
      findings[layer].heads.add(ours[token], own(token));
      std::ranges::copy(ours[token], own(token).begin());
    }
  }
}

void DualHooks::watch_last_token(Index layer, const DualHead& dual,
                                 std::span<const double> output) {
  const AttentionSpec& spec = spec_.blocks[layer].attention;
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
  if (spec.modified.features) {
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
  const BlockMaps maps(spec_, layer, pass_);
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

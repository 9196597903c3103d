#include "nn/mixers/attention.h"

#include <limits>

#include "core/error.h"
#include "nn/fused/accepted.h"

namespace iclab {
namespace {

void check(const AttentionSpec& spec, const EncoderSpec& encoder, Index width) {
  const bool is_pq = spec.scores == Scores::pq;
  const bool needs_width = !spec.value_projection || !spec.output_projection || is_pq;
  if ((needs_width && spec.value_size != width) || (is_pq && spec.key_size != width)) {
    throw UsageError("the sizes of its attention do not fit a width of {}", width);
  }
  if (spec.scores == Scores::learned && encoder.context == 0)
    throw UsageError(
        "its scores are learned for each position, but the embedding has no context length");
  if (encoder.layout == Layout::tokens &&
      (spec.mask == Mask::labelled || spec.mask == Mask::prefix)) {
    throw UsageError("the mask '{}' needs examples, which token prompts lack; use full or causal",
                     name_of(spec.mask));
  }
  if (spec.edits.any() && spec.normaliser != Normaliser::softmax) {
    throw UsageError("--{} can only modify softmax attention, but its attention is {}",
                     values_of(spec.edits).as_object().begin()->first, name_of(spec.normaliser));
  }
}

void check_heads_and_positions(const AttentionSpec& spec) {
  if (spec.heads % spec.key_value_heads() != 0)
    throw UsageError("--kv-heads {} does not divide its {} heads", spec.kv_heads, spec.heads);
  for (const auto& [is_on, name] : {std::pair{spec.rope.size > 0, "RoPE"},
                                    {spec.qk_norm, "--qk-norm"},
                                    {spec.conv > 0, "--conv"},
                                    {spec.key_value_heads() < spec.heads, "--kv-heads"}}) {
    if (!is_on || spec.scores == Scores::dot) continue;
    throw UsageError("{} needs projected queries and keys, but its scores are {}", name,
                     spec.scores == Scores::pq ? "in P, Q form" : "a learned matrix");
  }
  spec.rope.check(spec.key_size);
  const Index slopes = std::ssize(spec.alibi_slopes);
  if (slopes > 0 && slopes != spec.heads)
    throw UsageError("it has {} ALiBi slopes for {} heads", slopes, spec.heads);
  if (slopes > 0 && spec.normaliser != Normaliser::softmax) {
    throw UsageError("ALiBi needs softmax attention, but its attention is {}",
                     name_of(spec.normaliser));
  }
  if (spec.window > 0 && spec.mask != Mask::causal) {
    throw UsageError("--attention-window needs --mask causal, but its mask is {}",
                     name_of(spec.mask));
  }
}

}  // namespace

Attention::Attention(const Scope& scope, const AttentionSpec& spec, Index width)
    : spec_(spec),
      edits_(spec_.edits.active()),
      is_fusable_(fused_attention_accepts(spec)),
      can_join_qkv_(spec.scores == Scores::dot && spec.value_projection &&
                    spec.key_size == spec.value_size && edits_.empty() &&
                    spec.key_value_heads() == spec.heads && !spec.qk_norm && spec.rope.size == 0 &&
                    spec.conv == 0),
      pattern_dropout_(scope, Dropout::Site::pattern, spec.pattern_dropout),
      key_cache_(scope),
      value_cache_(scope) {
  check(spec, scope.encoder, width);
  check_heads_and_positions(spec);
  add_projections(scope, width);
  if (spec.qk_norm) {
    query_norm_ = Norm::rms(scope.inside("q_norm"), spec.key_size, spec.key_size, scope.norm.eps);
    key_norm_ = Norm::rms(scope.inside("k_norm"), spec.key_size, spec.key_size, scope.norm.eps);
  }
  spec_.edits.attach(scope, spec, width);
  add_hooks(scope, width);
}

void Attention::add_projections(const Scope& scope, Index width) {
  const Index heads = spec_.heads;
  const Index kv_heads = spec_.key_value_heads();
  if (spec_.scores == Scores::pq) {
    const auto square = [&](const char* name, Role role) {
      return Projection(scope.add_parameter({.name = name,
                                             .shape = {heads, width, width},
                                             .role = role,
                                             .fan_in = width,
                                             .entries = spec_.entries,
                                             .label_dim = scope.encoder.label_dim}));
    };
    value_ = square("P", Role::p);
    query_ = square("Q", Role::q);
    return;
  }
  if (spec_.scores == Scores::learned) {
    const Index context = scope.encoder.context;
    score_table_ =
        scope.add_parameter({"scores", {heads, context, context}, Role::weight, context});
  } else {
    query_ = Projection(scope.inside("q"), width, heads * spec_.key_size, Role::weight, spec_.bias);
    key_ =
        Projection(scope.inside("k"), width, kv_heads * spec_.key_size, Role::weight, spec_.bias);
  }
  if (spec_.value_projection) {
    value_ =
        Projection(scope.inside("v"), width, kv_heads * spec_.value_size, Role::weight, spec_.bias);
  }
  const auto convolution = [&](const char* name, const Projection& map) {
    if (map.is_absent()) return ShortConvolution();
    const Index channels = scope.registry.parameters[map.weight()].shape[0];
    return ShortConvolution(scope.inside(name), channels, spec_.conv, spec_.bias);
  };
  query_conv_ = convolution("q_conv", query_);
  key_conv_ = convolution("k_conv", key_);
  value_conv_ = convolution("v_conv", value_);
  if (can_join_qkv_ && spec_.bias) {
    scope.registry.parameters.lay_out_in_order({query_.weight(), key_.weight(), value_.weight(),
                                                query_.bias(), key_.bias(), value_.bias()});
  }
  if (spec_.output_projection) {
    output_ = Projection(scope.inside("o"), heads * spec_.value_size, width, Role::output,
                         spec_.bias && spec_.output_bias);
  }
}

void Attention::add_hooks(const Scope& scope, Index width) {
  using Rows = HookPoint::Rows;
  const auto hook = [&](const char* name, Rows rows, Index heads, Index size) {
    return scope.add_hook({.name = name,
                           .rows = rows,
                           .width = heads * size,
                           .heads = heads,
                           .mask = spec_.mask,
                           .window = spec_.window});
  };
  const Index heads = spec_.heads;
  const Index kv_heads = spec_.key_value_heads();
  // Without its projection, a key or value is the input itself, which the heads share.
  const Index key_heads = key_.is_absent() ? 1 : kv_heads;
  const Index value_heads = value_.is_absent() ? 1 : kv_heads;
  const bool has_keys = spec_.scores != Scores::learned;
  if (edits_.empty()) {  // an edit may read the input itself
    if (has_keys) query_inputs_ = HeadInputs(scope, "hook_q_input", heads, width);
    if (has_keys) key_inputs_ = HeadInputs(scope, "hook_k_input", key_heads, width);
    value_inputs_ = HeadInputs(scope, "hook_v_input", value_heads, width);
  }
  if (has_keys) {
    hooks_.q = hook("hook_q", Rows::tokens, heads, spec_.key_size);
    hooks_.k = hook("hook_k", Rows::keys, key_heads, spec_.key_size);
  }
  hooks_.v = hook("hook_v", Rows::keys, value_heads, spec_.value_size);
  if (spec_.qk_norm) {
    hooks_.q_normed = hook("hook_q_normed", Rows::tokens, heads, spec_.key_size);
    hooks_.k_normed = hook("hook_k_normed", Rows::keys, kv_heads, spec_.key_size);
  }
  if (spec_.rope.size > 0) {
    hooks_.rot_q = hook("hook_rot_q", Rows::tokens, heads, spec_.key_size);
    hooks_.rot_k = hook("hook_rot_k", Rows::keys, kv_heads, spec_.key_size);
  }
  hooks_.scores = hook("hook_attn_scores", Rows::scores, heads, 0);
  hooks_.pattern = hook("hook_pattern", Rows::scores, heads, 0);
  hooks_.z = hook("hook_z", Rows::tokens, heads, spec_.value_size);
  results_ = HeadOutputs(scope, heads, width);
}

Var Attention::queries(Pass& pass, const MaskPlan& plan, Var x) const {
  Var q = pass.hook(hooks_.q, query_conv_.forward(pass, query_inputs_.project(pass, query_, x)));
  if (spec_.qk_norm) q = pass.hook(hooks_.q_normed, query_norm_.forward(pass, q));
  if (spec_.rope.size == 0) return q;
  return pass.hook(hooks_.rot_q, rotate(pass.tape, q, spec_.key_size, plan.query_rotation));
}

Var Attention::keys(Pass& pass, const MaskPlan& plan, Var sources) const {
  Var k = key_conv_.forward(pass, key_inputs_.project(pass, key_, sources, plan.key_rows),
                            plan.segments);
  for (const AttentionEdit* edit : edits_) k = edit->keys(pass, sources, k);
  k = pass.hook(hooks_.k, k, plan.segments);
  if (spec_.qk_norm) k = pass.hook(hooks_.k_normed, key_norm_.forward(pass, k), plan.segments);
  if (spec_.rope.size > 0)
    k = pass.hook(hooks_.rot_k, rotate(pass.tape, k, spec_.key_size, plan.key_rotation),
                  plan.segments);
  return key_cache_.append(pass, k);
}

Var Attention::values(Pass& pass, const MaskPlan& plan, Var sources) const {
  Var v = value_conv_.forward(pass, value_inputs_.project(pass, value_, sources, plan.key_rows),
                              plan.segments);
  for (const AttentionEdit* edit : edits_) v = edit->values(pass, sources, v);
  return value_cache_.append(pass, pass.hook(hooks_.v, v, plan.segments));
}

Var Attention::scores(Pass& pass, const MaskPlan& plan, Var x, Var sources) const {
  if (spec_.scores == Scores::learned)
    return learned_scores(pass.tape, plan.shape, pass.parameter(score_table_), plan.tokens);
  const Var q = queries(pass, plan, x);
  const Var k = keys(pass, plan, sources);
  for (const AttentionEdit* edit : edits_) {
    if (const Var own = edit->scores(pass, plan, q, k)) return own;
  }
  return dot_scores(pass.tape, plan.shape, q, k, spec_.key_size, spec_.scale);
}

DistancePenalty Attention::alibi(Pass& pass, const MaskPlan& plan) const {
  if (spec_.alibi_slopes.empty()) return {};
  return {.slopes = pass.tape.constant(1, spec_.heads, spec_.alibi_slopes)->value,
          .query_positions = plan.query_positions,
          .key_positions = plan.key_positions};
}

Var Attention::masked(Pass& pass, const MaskPlan& plan, Var scores) const {
  const bool is_softmax = spec_.normaliser == Normaliser::softmax;
  return apply_mask(pass.tape, scores, plan.rows,
                    is_softmax ? -std::numeric_limits<double>::infinity() : 0);
}

Var Attention::normalised(Pass& pass, const MaskPlan& plan, Var scores) const {
  // The normalisers leave out the end of a row themselves, but not its start or a gap in it.
  if (plan.has_gaps || plan.rows.first) scores = masked(pass, plan, scores);
  if (spec_.normaliser == Normaliser::softmax)
    return softmax_rows(pass.tape, scores, plan.rows.visible);
  if (spec_.normaliser == Normaliser::relu)
    scores = activate(pass.tape, scores, ActivationKind::relu);
  return scale_rows(pass.tape, scores, plan.rows.visible, plan.row_scale);
}

Var Attention::z_by_steps(Pass& pass, const MaskPlan& plan, Var x, Var sources) const {
  Var raw = scores(pass, plan, x, sources);
  if (const DistancePenalty penalty = alibi(pass, plan); penalty.slopes)
    raw = subtract_distances(pass.tape, plan.shape, raw, penalty);
  if (pass.is_hooked(hooks_.scores))
    raw = pass.hook(hooks_.scores, masked(pass, plan, raw), plan.segments);

  Var pattern = normalised(pass, plan, raw);
  for (const AttentionEdit* edit : edits_) pattern = edit->pattern(pass, plan, raw, pattern);
  pattern = pass.hook(hooks_.pattern, pattern, plan.segments);
  pattern = pattern_dropout_.on_pattern(pass, pattern, plan.segments, spec_.heads);

  Var v = values(pass, plan, sources);
  for (const AttentionEdit* edit : edits_) v = edit->values_to_mix(pass, plan, raw, v);
  return mix_values(pass.tape, plan.shape, pattern, v, spec_.value_size);
}

bool Attention::can_fuse(const Pass& pass, const MaskPlan& plan) const {
  return is_fusable_ && !plan.has_gaps && !pattern_dropout_.acts_in(pass) &&
         !pass.is_hooked(hooks_.scores) && !pass.is_hooked(hooks_.pattern);
}

Var Attention::joined_qkv(Pass& pass, Var x) const {
  if (!can_join_qkv_ || !pass.tape.device().host_runs_ahead() || pass.state != nullptr ||
      (pass.hooks != nullptr && pass.hooks->reaches(hooks_.z.block)))
    return nullptr;
  const Var weights = pass.stacked_parameters({query_.weight(), key_.weight(), value_.weight()});
  const Var biases =
      spec_.bias ? pass.stacked_parameters({query_.bias(), key_.bias(), value_.bias()}) : nullptr;
  return weights && (biases || !spec_.bias) ? linear(pass.tape, x, weights, biases) : nullptr;
}

Var Attention::z_fused(Pass& pass, const MaskPlan& plan, Var x, Var sources) const {
  const AttentionOptions options{.key_size = spec_.key_size,
                                 .value_size = spec_.value_size,
                                 .scale = spec_.scale,
                                 .visible = plan.rows.visible,
                                 .row_scale = plan.row_scale,
                                 .first = plan.rows.first,
                                 .penalty = alibi(pass, plan)};
  if (const Var qkv = x == sources ? joined_qkv(pass, x) : nullptr)
    return attend_joined(pass.tape, plan.shape, options, qkv);
  const Var q = queries(pass, plan, x);
  const Var k = keys(pass, plan, sources);
  return attend(pass.tape, plan.shape, options, q, k, values(pass, plan, sources));
}

Var Attention::heads_outputs(Pass& pass, Var x, std::span<const Index> rows) const {
  if (const Var known = pass.hooks != nullptr ? pass.hooks->known(hooks_.z) : nullptr) return known;
  const MaskPlan& plan = plan_mask(pass, MaskRequest::of(spec_), rows);
  const Var sources = kept_rows(pass.tape, x, plan.key_rows);
  if (!rows.empty()) x = gather_rows(pass.tape, x, rows);
  return can_fuse(pass, plan) ? z_fused(pass, plan, x, sources)
                              : z_by_steps(pass, plan, x, sources);
}

Var Attention::forward_rows(Pass& pass, Var x, std::span<const Index> rows, Var residual) const {
  if (std::ranges::any_of(edits_, &AttentionEdit::needs_every_row)) {
    if (pass.state != nullptr)
      throw UsageError("this modification of attention cannot go on from earlier tokens");
    if (!rows.empty()) return Mixer::forward_rows(pass, x, rows, residual);
  }
  if (spec_.conv > 0 && !rows.empty()) return Mixer::forward_rows(pass, x, rows, residual);
  return results_.project(pass, output_, pass.hook(hooks_.z, heads_outputs(pass, x, rows)),
                          residual);
}

}  // namespace iclab

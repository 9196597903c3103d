#include "nn/mixers/attention.h"

#include <limits>

#include "core/error.h"
#include "nn/mixers/negatives.h"
#include "nn/mixers/regulariser.h"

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
}

void check_modifications(const AttentionSpec& spec) {
  const Modifications& modified = spec.modified;
  if (modified.any() && spec.normaliser != Normaliser::softmax) {
    throw UsageError("--{} can only modify softmax attention, but its attention is {}",
                     values_of(modified).as_object().begin()->first, name_of(spec.normaliser));
  }
  if (spec.scores == Scores::learned && (modified.features || modified.augments(Augmented::keys)))
    throw UsageError(
        "its scores are a learned matrix, so it has no keys for --features or --augment");
  if (modified.features && spec.scale <= 0)
    throw UsageError("--features needs scores with a positive scale, not {}", spec.scale);
  if (modified.alpha_form == AlphaForm::dual && spec.mask == Mask::labelled)
    throw UsageError(
        "--alpha-form dual weakens the query-side keys, and the mask 'labelled' has none; use "
        "--mask prefix");
}

// What each row of a pattern without softmax is multiplied by.
template <class T>
const T* row_scales(const Pass<T>& pass, const MaskPlan& plan, Divisor divisor) {
  const auto scales = pass.template array<T>(std::ssize(plan.visible));
  for (std::size_t r = 0; r < scales.size(); ++r) {
    const Index seen = std::max<Index>(1, Sight{plan.prefix[r], plan.visible[r]}.key_count());
    scales[r] = 1 / static_cast<T>(divisor == Divisor::keys ? seen : 1);
  }
  return scales.data();
}

}  // namespace

Attention::Attention(const Scope& scope, const AttentionSpec& spec, const EncoderSpec& encoder,
                     Index width)
    : spec_(spec),
      encoder_(encoder),
      pattern_units_(make_pattern_units(spec.modified)),
      pattern_dropout_(scope, Dropout::Site::pattern, spec.pattern_dropout) {
  using Rows = HookPoint::Rows;
  check(spec, encoder, width);
  check_modifications(spec);
  add_projections(scope, width);
  add_modifications(scope, width);
  // Without its projection, a key or value is the input itself and is shared by the heads.
  const auto heads_of = [&](const Projection& projection) {
    return projection.is_absent() ? 1 : spec.heads;
  };
  if (spec.scores != Scores::learned) {
    hooks_.q = scope.add_hook("hook_q", spec.heads * spec.key_size, Rows::tokens, spec.heads);
    hooks_.k = scope.add_hook("hook_k", heads_of(key_) * spec.key_size, Rows::keys, heads_of(key_));
  }
  hooks_.v =
      scope.add_hook("hook_v", heads_of(value_) * spec.value_size, Rows::keys, heads_of(value_));
  hooks_.scores = scope.add_hook("hook_attn_scores", 0, Rows::scores, spec.heads);
  hooks_.pattern = scope.add_hook("hook_pattern", 0, Rows::scores, spec.heads);
  hooks_.z = scope.add_hook("hook_z", spec.heads * spec.value_size, Rows::tokens, spec.heads);
}

void Attention::add_projections(const Scope& scope, Index width) {
  const Index heads = spec_.heads;
  if (spec_.scores == Scores::pq) {
    const auto square = [&](const char* name, Role role) {
      return Projection(scope.add_parameter(
          {name, {heads, width, width}, role, width, spec_.entries, encoder_.label_dim}));
    };
    value_ = square("P", Role::p);
    query_ = square("Q", Role::q);
    return;
  }
  if (spec_.scores == Scores::learned) {
    const Index context = encoder_.context;
    score_table_ =
        scope.add_parameter({"scores", {heads, context, context}, Role::weight, context});
  } else {
    query_ = Projection(scope.inside("q"), width, heads * spec_.key_size, Role::weight, spec_.bias);
    key_ = Projection(scope.inside("k"), width, heads * spec_.key_size, Role::weight, spec_.bias);
  }
  if (spec_.value_projection) {
    value_ =
        Projection(scope.inside("v"), width, heads * spec_.value_size, Role::weight, spec_.bias);
  }
  if (spec_.output_projection) {
    output_ =
        Projection(scope.inside("o"), heads * spec_.value_size, width, Role::output, spec_.bias);
  }
}

void Attention::add_modifications(const Scope& scope, Index width) {
  const Modifications& modified = spec_.modified;
  if (modified.features) {
    feature_directions_ = scope.add_parameter({.name = "features",
                                               .shape = {*modified.features, spec_.key_size},
                                               .role = Role::directions,
                                               .frozen = true});
  }
  if (modified.augments(Augmented::keys)) {
    augmented_keys_ = Augmentation(scope.inside("augment_k"), modified, width,
                                   key_.is_absent() ? width : spec_.heads * spec_.key_size);
  }
  if (modified.augments(Augmented::values)) {
    augmented_values_ = Augmentation(scope.inside("augment_v"), modified, width,
                                     value_.is_absent() ? width : spec_.heads * spec_.value_size);
  }
}

template <class T>
Var<T> Attention::queries(Pass<T>& pass, Var<T> x) const {
  return pass.hook(hooks_.q, query_.forward(pass, x));
}

template <class T>
Var<T> Attention::keys(Pass<T>& pass, const MaskPlan& plan, Var<T> sources) const {
  return pass.hook(hooks_.k, augmented_keys_.forward(pass, sources, key_.forward(pass, sources)),
                   plan.shape.prompts);
}

template <class T>
Var<T> Attention::values(Pass<T>& pass, const MaskPlan& plan, Var<T> sources) const {
  return pass.hook(hooks_.v,
                   augmented_values_.forward(pass, sources, value_.forward(pass, sources)),
                   plan.shape.prompts);
}

template <class T>
Var<T> Attention::scores(Pass<T>& pass, const MaskPlan& plan, Var<T> x, Var<T> sources) const {
  if (spec_.scores == Scores::learned)
    return learned_scores(pass.tape, plan.shape, pass.parameter(score_table_));
  const Var<T> q = queries(pass, x);
  const Var<T> k = keys(pass, plan, sources);
  const auto scale = static_cast<T>(spec_.scale);
  if (!spec_.modified.features)
    return dot_scores(pass.tape, plan.shape, q, k, spec_.key_size, scale);
  return feature_scores(pass.tape, plan.shape, q, k, pass.parameter(feature_directions_), scale);
}

template <class T>
Var<T> Attention::hidden(Pass<T>& pass, const MaskPlan& plan, Var<T> scores) const {
  const T fill = spec_.normaliser == Normaliser::softmax ? -std::numeric_limits<T>::infinity() : 0;
  return hide_scores(pass.tape, scores, plan.prefix.data(), plan.visible.data(), fill);
}

template <class T>
Var<T> Attention::normalised(Pass<T>& pass, const MaskPlan& plan, Var<T> scores) const {
  if (plan.has_gaps)
    scores = hidden(pass, plan, scores);  // the normalisers cut a row's end themselves
  if (spec_.normaliser == Normaliser::softmax)
    return softmax_rows(pass.tape, scores, plan.visible.data());

  if (spec_.normaliser == Normaliser::relu) scores = relu(pass.tape, scores);
  return scale_rows(pass.tape, scores, plan.visible.data(), row_scales(pass, plan, spec_.divisor));
}

template <class T>
Var<T> Attention::mixed(Pass<T>& pass, const MaskPlan& plan, Var<T> x, Var<T> sources) const {
  const Modifications& modified = spec_.modified;
  const auto segments = plan.shape.prompts;
  Var<T> raw = scores(pass, plan, x, sources);
  if (pass.is_hooked(hooks_.scores))
    raw = pass.hook(hooks_.scores, hidden(pass, plan, raw), segments);

  Var<T> pattern = normalised(pass, plan, raw);
  if (modified.negatives_form == NegativesForm::score)
    pattern = pattern_less_negatives(pass, plan, modified, raw, pattern);
  if (modified.alpha) pattern = regularised(pass, plan, modified, pattern);
  for (const auto& unit : pattern_units_) pattern = unit->forward(pass, plan, pattern);
  pattern =
      pattern_dropout_.on_pattern(pass, pass.hook(hooks_.pattern, pattern, segments), plan.shape);

  Var<T> v = values(pass, plan, sources);
  if (modified.negatives_form == NegativesForm::dual)
    v = values_less_negatives(pass, plan, modified, raw, v, spec_.value_size);
  return mix_values(pass.tape, plan.shape, pattern, v, spec_.value_size);
}

template <class T>
bool Attention::can_fuse(const Pass<T>& pass, const MaskPlan& plan) const {
  return spec_.scores != Scores::learned && spec_.normaliser != Normaliser::relu &&
         !spec_.modified.features && !spec_.modified.edits_pattern() && !plan.has_gaps &&
         !pattern_dropout_.acts_in(pass) && !pass.is_hooked(hooks_.scores) &&
         !pass.is_hooked(hooks_.pattern);
}

template <class T>
Var<T> Attention::fused(Pass<T>& pass, const MaskPlan& plan, Var<T> x, Var<T> sources) const {
  const bool is_softmax = spec_.normaliser == Normaliser::softmax;
  const Attending<T> how{spec_.key_size, spec_.value_size, static_cast<T>(spec_.scale),
                         plan.visible.data(),
                         is_softmax ? nullptr : row_scales(pass, plan, spec_.divisor)};
  const Var<T> q = queries(pass, x);
  const Var<T> k = keys(pass, plan, sources);
  return attend(pass.tape, plan.shape, how, q, k, values(pass, plan, sources));
}

template <class T>
Var<T> Attention::forward(Pass<T>& pass, Var<T> x, std::span<const Index> wanted) const {
  const bool needs_all_rows =
      spec_.scores == Scores::learned || spec_.modified.negatives_form == NegativesForm::dual;
  if (needs_all_rows && !wanted.empty()) return gather_rows(pass.tape, forward(pass, x), wanted);

  const MaskPlan plan = plan_mask(pass, encoder_, spec_.mask, spec_.heads, wanted);
  const Var<T> sources = kept_rows(pass.tape, x, plan.key_rows);
  if (!wanted.empty()) x = gather_rows(pass.tape, x, wanted);
  const Var<T> z = pass.hook(hooks_.z, can_fuse(pass, plan) ? fused(pass, plan, x, sources)
                                                            : mixed(pass, plan, x, sources));
  return output_.is_absent() ? sum_heads(pass.tape, z, spec_.heads) : output_.forward(pass, z);
}

template Var<float> Attention::normalised(Pass<float>&, const MaskPlan&, Var<float>) const;
template Var<double> Attention::normalised(Pass<double>&, const MaskPlan&, Var<double>) const;
template Var<float> Attention::forward(Pass<float>&, Var<float>, std::span<const Index>) const;
template Var<double> Attention::forward(Pass<double>&, Var<double>, std::span<const Index>) const;

}  // namespace iclab

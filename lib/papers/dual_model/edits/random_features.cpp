#include "papers/dual_model/edits/random_features.h"

#include "nn/scope.h"

namespace iclab {

void RandomFeatures::declare(Options& options) {
  options.add("features", count, kSize,
              "estimate exp(q.k) in softmax attention by this many positive random features");
}

std::vector<std::string> RandomFeatures::amend(AttentionEdit& changes) {
  AttentionEdit::amend(changes);
  return changes.is_on() ? Names{"features"} : Names{};
}

void RandomFeatures::attach(const Scope& scope, const AttentionSpec& spec, Index /*width*/) {
  require_keys(spec);
  if (spec.scale <= 0)
    throw UsageError("--features needs scores with a positive scale, not {}", spec.scale);
  scale_ = spec.scale;
  directions_ = scope.add_parameter({.name = "features",
                                     .shape = {*count, spec.key_size},
                                     .role = Role::directions,
                                     .frozen = true});
}

Var RandomFeatures::scores(Pass& pass, const MaskPlan& plan, Var q, Var k) const {
  return feature_scores(pass.tape, plan.shape, q, k, pass.parameter(directions_), scale_);
}

AnyAttentionEdit make_random_features() { return RandomFeatures(); }

}  // namespace iclab

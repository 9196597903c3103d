#pragma once

#include "nn/dropout.h"
#include "nn/mixers/augmentation.h"
#include "nn/mixers/pattern_unit.h"

namespace iclab {

// A mixer, as a chain of units: projections, scores, normaliser, edits, mix.
class Attention {
 public:
  Attention(const Scope& scope, const AttentionSpec& spec, const EncoderSpec& encoder, Index width);

  // x: [tokens of all prompts, width]. The result has the rows `wanted`, or all if that is empty.
  template <class T>
  Var<T> forward(Pass<T>& pass, Var<T> x, std::span<const Index> wanted = {}) const;

  // The parts, for fast paths. In P, Q form `query` and `value` hold Q and P.
  template <class T>
  Var<T> normalised(Pass<T>& pass, const MaskPlan& plan, Var<T> scores) const;
  Index score_table() const { return score_table_; }
  const Projection& key() const { return key_; }
  const Projection& query() const { return query_; }
  const Projection& value() const { return value_; }

 private:
  void add_projections(const Scope& scope, Index width);
  void add_modifications(const Scope& scope, Index width);
  template <class T>
  Var<T> queries(Pass<T>& pass, Var<T> x) const;
  // `sources` are the rows that are keys.
  template <class T>
  Var<T> keys(Pass<T>& pass, const MaskPlan& plan, Var<T> sources) const;
  template <class T>
  Var<T> values(Pass<T>& pass, const MaskPlan& plan, Var<T> sources) const;
  template <class T>
  Var<T> scores(Pass<T>& pass, const MaskPlan& plan, Var<T> x, Var<T> sources) const;
  template <class T>
  Var<T> hidden(Pass<T>& pass, const MaskPlan& plan, Var<T> scores) const;
  // The mixed values by the chain, and the same in one operation where nothing touches the pattern.
  template <class T>
  Var<T> mixed(Pass<T>& pass, const MaskPlan& plan, Var<T> x, Var<T> sources) const;
  template <class T>
  bool can_fuse(const Pass<T>& pass, const MaskPlan& plan) const;
  template <class T>
  Var<T> fused(Pass<T>& pass, const MaskPlan& plan, Var<T> x, Var<T> sources) const;

  AttentionSpec spec_;
  EncoderSpec encoder_;
  Projection query_, key_, value_, output_;
  Augmentation augmented_keys_, augmented_values_;
  std::vector<std::shared_ptr<const PatternUnit>> pattern_units_;
  Dropout pattern_dropout_;
  Index score_table_ = 0;
  Index feature_directions_ = 0;
  struct {
    HookPoint q, k, v, scores, pattern, z;
  } hooks_;
};

}  // namespace iclab

#pragma once

#include "nn/dropout.h"
#include "nn/mixers/mask.h"
#include "nn/mixers/mixer.h"
#include "nn/mixers/short_convolution.h"
#include "nn/mixers/split_heads.h"
#include "nn/norm.h"

namespace iclab {

// Attention as a chain of steps: projections, scores, normaliser, mixing. Its state is the keys and
// values of the tokens so far, for the key-value heads only, and after any QK-norm and RoPE.
class Attention : public Mixer {
 public:
  Attention(const Scope& scope, const AttentionSpec& spec, Index width);
  Attention(const Attention&) = delete;
  Attention& operator=(const Attention&) = delete;

  Var forward(Pass& pass, Var x) const override { return forward_rows(pass, x, {}, nullptr); }
  Var forward_rows(Pass& pass, Var x, std::span<const Index> rows, Var residual) const override;
  const HookPoint* resumable_at() const override { return &hooks_.z; }

  // The parts, for fast paths. In P, Q form `query` and `value` hold Q and P.
  Var normalised(Pass& pass, const MaskPlan& plan, Var scores) const;
  Index score_table() const { return score_table_; }
  const Projection& key() const { return key_; }
  const Projection& query() const { return query_; }
  const Projection& value() const { return value_; }

 private:
  void add_projections(const Scope& scope, Index width);
  void add_hooks(const Scope& scope, Index width);

  // x has the rows that ask, and `sources` the rows that are keys.
  Var queries(Pass& pass, const MaskPlan& plan, Var x) const;
  Var keys(Pass& pass, const MaskPlan& plan, Var sources) const;
  Var values(Pass& pass, const MaskPlan& plan, Var sources) const;
  Var scores(Pass& pass, const MaskPlan& plan, Var x, Var sources) const;
  DistancePenalty alibi(Pass& pass, const MaskPlan& plan) const;
  Var masked(Pass& pass, const MaskPlan& plan, Var scores) const;
  // The heads' outputs z, step by step or in one operation.
  Var heads_outputs(Pass& pass, Var x, std::span<const Index> rows) const;
  Var z_by_steps(Pass& pass, const MaskPlan& plan, Var x, Var sources) const;
  Var z_fused(Pass& pass, const MaskPlan& plan, Var x, Var sources) const;
  // q, k and v side by side, from one product. Null where that cannot be done, or does not pay.
  Var joined_qkv(Pass& pass, Var x) const;
  bool can_fuse(const Pass& pass, const MaskPlan& plan) const;

  AttentionSpec spec_;
  std::vector<const AttentionEdit*> edits_;  // those of spec_ that are on
  bool is_fusable_;
  bool can_join_qkv_;
  Projection query_, key_, value_, output_;
  HeadInputs query_inputs_, key_inputs_, value_inputs_;
  HeadOutputs results_;
  ShortConvolution query_conv_, key_conv_, value_conv_;
  Norm query_norm_, key_norm_;
  Dropout pattern_dropout_;
  StateSlot key_cache_, value_cache_;
  Index score_table_ = 0;
  struct {
    HookPoint q, k, v, q_normed, k_normed, rot_q, rot_k, scores, pattern, z;
  } hooks_;
};

}  // namespace iclab

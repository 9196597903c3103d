#pragma once

#include "nn/mixers/mixer.h"
#include "nn/mixers/recurrence/recurrence_spec.h"
#include "nn/mixers/short_convolution.h"
#include "nn/mixers/split_heads.h"
#include "nn/norm.h"

namespace iclab {

// The gated recurrence as a mixer: projections, short convolutions, gates, the recurrence, and then
// a norm, a gate and a projection of its output. Its state is one matrix for each head.
class Recurrence : public Mixer {
 public:
  Recurrence(const Scope& scope, RecurrenceSpec spec, Index width);

  Var forward(Pass& pass, Var x) const override { return forward_rows(pass, x, {}, nullptr); }
  Var forward_rows(Pass& pass, Var x, std::span<const Index> rows, Var residual) const override;

 private:
  struct ConvolvedMap {
    Projection map;
    ShortConvolution convolution;
    HeadInputs inputs{};
    Var forward(Pass& pass, Var x) const {
      return convolution.forward(pass, inputs.project(pass, map, x));
    }
  };

  void add_gates(const Scope& scope, Index width);
  void add_hooks(const Scope& scope, Index width);

  RecurrenceInputs inputs_of(Pass& pass, Var x, Var for_gates) const;
  void set_gates(Pass& pass, Var x, RecurrenceInputs& inputs) const;
  // z [rows, heads * value_size]
  Var heads_outputs(Pass& pass, RecurrenceInputs inputs) const;
  Var with_pattern_edits(Pass& pass, const RecurrenceInputs& inputs, Var z) const;
  Var with_state_edits(Pass& pass, const RecurrenceInputs& inputs, Var z) const;

  RecurrenceSpec spec_;
  RecurrenceShape shape_;
  ConvolvedMap query_, key_, value_;
  Projection step_, strength_, gate_, output_;
  HeadInputs gate_inputs_;
  HeadOutputs results_;
  Index log_rates_ = 0;
  Index passthrough_ = 0;
  Norm norm_;
  StateSlot state_;
  struct {
    HookPoint q, k, v, log_decay, strength, pattern, state, z;
  } hooks_;
};

}  // namespace iclab

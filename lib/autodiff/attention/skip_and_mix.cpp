#include "autodiff/attention_ops.h"

namespace iclab {

Var skip_and_mix(Tape& tape, const AttentionShape& shape, Var pattern, Var v, Var bias) {
  const Index size = v->cols;
  const Output mixing = tape.scratch(pattern->size());
  tape.run(op::AddIdentity{.shape = shape, .pattern = pattern->value, .y = mixing});
  const Var y = tape.result(v->rows, size, {pattern, v, bias});
  tape.run(op::MixKeys{.shape = shape,
                       .size = size,
                       .weights = mixing,
                       .v = heads_of(v),
                       .bias = bias->value,
                       .z = heads_of(y)});

  tape.on_backward(y, [=, &tape] {
    const HeadsView<const Real> dy{y->grad, size};
    if (bias->needs_grad)
      tape.run(
          op::AddColumnSums{.rows = y->rows, .cols = size, .x = y->grad, .sums = tape.grad(bias)});
    if (pattern->needs_grad) {
      tape.run(op::DotScores{.shape = shape,
                             .size = size,
                             .q = dy,
                             .k = heads_of(v),
                             .scores = tape.grad(pattern),
                             .accumulates = true});
    }
    if (v->needs_grad) {
      const auto [dv, accumulates] = tape.grad_target(v);
      tape.run(op::MixQueries{.shape = shape,
                              .size = size,
                              .weights = mixing,
                              .dz = dy,
                              .dv = {dv, size},
                              .accumulates = accumulates});
    }
  });
  return y;
}

}  // namespace iclab

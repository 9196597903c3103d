#include "autodiff/attention_ops.h"

namespace iclab {

Var apply_mask(Tape& tape, Var scores, const MaskRows& mask, double fill) {
  const Var y = tape.result(scores->rows, scores->cols, {scores});
  tape.run(op::ApplyMask{.rows = y->rows,
                         .cols = y->cols,
                         .mask = mask,
                         .fill = fill,
                         .x = scores->value,
                         .y = y->value});

  tape.on_backward(y, [=, &tape] {
    tape.run(op::ApplyMask{.rows = y->rows,
                           .cols = y->cols,
                           .mask = mask,
                           .x = y->grad,
                           .y = tape.grad(scores),
                           .accumulates = true});
  });
  return y;
}

}  // namespace iclab

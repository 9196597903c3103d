#include "autodiff/attention_ops.h"

namespace iclab {

Var scale_rows(Tape& tape, Var scores, Buffer<const std::int32_t> visible, Input scale) {
  const Var y = tape.result(scores->rows, scores->cols, {scores});
  tape.run(op::ScaleRows{.rows = y->rows,
                         .cols = y->cols,
                         .visible = visible,
                         .scale = scale,
                         .x = scores->value,
                         .y = y->value});

  tape.on_backward(y, [=, &tape] {
    tape.run(op::ScaleRows{.rows = y->rows,
                           .cols = y->cols,
                           .visible = visible,
                           .scale = scale,
                           .x = y->grad,
                           .y = tape.grad(scores),
                           .accumulates = true});
  });
  return y;
}

}  // namespace iclab

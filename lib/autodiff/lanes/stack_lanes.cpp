#include "autodiff/lane_ops.h"

namespace iclab {

// A transposition, from [entries, lanes] to [count, entries].
Var stack_lanes(Tape& tape, const LaneMatrix& x, Index count) {
  const Var lanes = x.entries;
  const Var stack = tape.result(count * x.rows, x.cols, {lanes});
  tape.run(op::Scale{.rows = lanes->rows,
                     .cols = count,
                     .x = lanes->values(),
                     .y = {stack->value, 1, lanes->rows}});

  tape.on_backward(stack, [=, &tape] {
    tape.run(op::Scale{.rows = lanes->rows,
                       .cols = count,
                       .x = {stack->grad, 1, lanes->rows},
                       .y = {tape.grad(lanes), lanes->cols},
                       .accumulates = true});
  });
  return stack;
}

}  // namespace iclab

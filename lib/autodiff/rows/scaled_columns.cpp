#include "autodiff/ops.h"

namespace iclab {

Var scaled_columns(Tape& tape, Var x, Index first, Index count, double factor) {
  const Var y = tape.result(x->rows, count, {x});
  tape.run(op::Scale{.rows = x->rows,
                     .cols = count,
                     .factor = factor,
                     .x = {x->value + first, x->cols},
                     .y = y->values()});

  tape.on_backward(y, [=, &tape] {
    tape.run(op::Scale{.rows = x->rows,
                       .cols = count,
                       .factor = factor,
                       .x = y->grads(),
                       .y = {tape.grad(x) + first, x->cols},
                       .accumulates = true});
  });
  return y;
}

}  // namespace iclab

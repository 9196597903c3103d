#include "autodiff/ops.h"

namespace iclab {

Var layer_norm(Tape& tape, Var x, Var gain, Var bias, double eps) {
  const Var y = tape.result(x->rows, x->cols, {x, gain, bias});
  const op::LayerNorm forward{.rows = x->rows,
                              .cols = x->cols,
                              .eps = eps,
                              .x = x->value,
                              .gain = gain->value,
                              .bias = bias->value,
                              .statistics = tape.scratch(2 * x->rows),
                              .y = y->value};
  tape.run(forward);

  // An input that needs no gradient gets one in scratch memory, which nothing reads.
  tape.on_backward(y, [=, &tape] {
    const auto [addend, dx] = tape.grad_sum(x);
    tape.run(op::LayerNormBackward{.forward = forward,
                                   .dy = y->grad,
                                   .addend = addend,
                                   .dx = dx,
                                   .dgain = tape.grad(gain),
                                   .dbias = tape.grad(bias)});
  });
  return y;
}

}  // namespace iclab

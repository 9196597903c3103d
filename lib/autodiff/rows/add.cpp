#include "autodiff/ops.h"

namespace iclab {

Var add(Tape& tape, Var a, Var b) {
  const Var sum = tape.result(a->rows, a->cols, {a, b});
  tape.run(op::Add{sum->size(), a->value, b->value, sum->value});

  tape.on_backward(sum, [=, &tape] {
    if (b->needs_grad) tape.add_to_grad(b, sum->grad);
    tape.hand_over_grad(sum, a);  // so that one buffer goes down the whole residual stream
  });
  return sum;
}

}  // namespace iclab

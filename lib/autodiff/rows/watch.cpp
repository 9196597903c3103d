#include "autodiff/ops.h"

namespace iclab {

Watched watch(Tape& tape, Var x) {
  const Var y = tape.result(x->rows, x->cols);
  y->needs_grad = true;
  tape.run(op::Copy{x->size(), x->value, y->value});
  const Var gradient =
      tape.filled(x->rows, x->cols, 0);  // stays so if the scalar does not depend on y

  tape.on_backward(y, [=, &tape] {
    tape.run(op::Copy{y->size(), y->grad, gradient->value});
    tape.hand_over_grad(y, x);
  });
  return {y, gradient};
}

}  // namespace iclab

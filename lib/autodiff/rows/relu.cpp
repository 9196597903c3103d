#include "autodiff/ops.h"

namespace iclab {

template <class T>
Var<T> relu(Tape<T>& tape, Var<T> x) {
  const Var<T> y = tape.result(x->rows, x->cols, {x});
  kernels<T>().relu(x->size(), x->value, y->value);

  tape.on_backward(y, [=, &tape] {
    kernels<T>().relu_backward(y->size(), y->value, y->grad);
    tape.hand_over_grad(y, x);
  });
  return y;
}

ICLAB_FOR_BOTH_TYPES(relu);

}  // namespace iclab

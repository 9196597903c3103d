#include "autodiff/ops.h"

namespace iclab {

template <class T>
Var<T> gelu(Tape<T>& tape, Var<T> x) {
  const Var<T> y = tape.result(x->rows, x->cols, {x});
  // Keeping the slope saves the backward half a second exponential.
  T* slope = x->needs_grad ? tape.arena().template array<T>(x->size()).data() : nullptr;
  kernels<T>().gelu(x->size(), x->value, y->value, slope);

  tape.on_backward(y, [=, &tape] {
    kernels<T>().multiply(y->size(), slope, y->grad);
    tape.hand_over_grad(y, x);
  });
  return y;
}

ICLAB_FOR_BOTH_TYPES(gelu);

}  // namespace iclab

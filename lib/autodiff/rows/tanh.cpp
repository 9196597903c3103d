#include <cmath>

#include "autodiff/ops.h"

namespace iclab {

// Without a kernel: it sees one row a prompt.
template <class T>
Var<T> hyperbolic_tangent(Tape<T>& tape, Var<T> x) {
  const Var<T> y = tape.result(x->rows, x->cols, {x});
  for (Index i = 0; i < x->size(); ++i) y->value[i] = std::tanh(x->value[i]);

  tape.on_backward(y, [=, &tape] {
    for (Index i = 0; i < y->size(); ++i) y->grad[i] *= 1 - y->value[i] * y->value[i];
    tape.hand_over_grad(y, x);
  });
  return y;
}

ICLAB_FOR_BOTH_TYPES(hyperbolic_tangent);

}  // namespace iclab

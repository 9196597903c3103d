#include <algorithm>

#include "autodiff/ops.h"

namespace iclab {

template <class T>
Var<T> add(Tape<T>& tape, Var<T> a, Var<T> b) {
  const Var<T> sum = tape.result(a->rows, a->cols, {a, b});
  tape.add_into(sum->size(), a->value, b->value, sum->value);

  tape.on_backward(sum, [=, &tape] {
    if (b->needs_grad && b->grad == nullptr) {
      std::copy_n(sum->grad, sum->size(), tape.grad_to_fill(b));
    } else if (b->needs_grad) {
      tape.add_into(sum->size(), b->grad, sum->grad, b->grad);
    }
    tape.hand_over_grad(sum, a);  // one buffer goes down the whole residual stream
  });
  return sum;
}

ICLAB_FOR_BOTH_TYPES(add);

}  // namespace iclab

#include "autodiff/ops.h"

namespace iclab {

template <class T>
Var<T> gelu(Tape<T>& tape, Var<T> x, GeluForm form) {
  const Var<T> y = tape.result(x->rows, x->cols, {x});
  // Keeping the slope saves the backward half a second exponential.
  T* slope = x->needs_grad ? x->value : nullptr;
  const auto kernel = form == GeluForm::exact ? kernels<T>().exact_gelu : kernels<T>().gelu;
  tape.in_parts(x->size(), 1, [&](Index i, Index count) {
    kernel(count, x->value + i, y->value + i, slope != nullptr ? slope + i : nullptr);
  });

  tape.on_backward(y, [=, &tape] {
    tape.in_parts(y->size(), 1, [&](Index i, Index count) {
      kernels<T>().multiply(count, slope + i, y->grad + i);
    });
    tape.hand_over_grad(y, x);
  });
  return y;
}

ICLAB_FOR_BOTH_TYPES(gelu);

}  // namespace iclab

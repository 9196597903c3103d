#include "autodiff/ops.h"

namespace iclab {

template <class T>
Var<T> scaled_columns(Tape<T>& tape, Var<T> x, Index first, Index count, T factor) {
  const Var<T> y = tape.result(x->rows, count, {x});
  for (Index r = 0; r < x->rows; ++r) {
    for (Index j = 0; j < count; ++j)
      y->value[r * count + j] = factor * x->value[r * x->cols + first + j];
  }

  tape.on_backward(y, [=, &tape] {
    T* dx = tape.grad(x);
    for (Index r = 0; r < x->rows; ++r) {
      for (Index j = 0; j < count; ++j)
        dx[r * x->cols + first + j] += factor * y->grad[r * count + j];
    }
  });
  return y;
}

ICLAB_FOR_BOTH_TYPES(scaled_columns);

}  // namespace iclab

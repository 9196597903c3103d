#include "autodiff/attention_ops.h"

namespace iclab {

template <class T>
Var<T> scale_rows(Tape<T>& tape, Var<T> scores, const std::int32_t* visible, const T* scale) {
  const MaskedRows rows{scores->rows, scores->cols, visible};
  const Var<T> pattern = tape.result(rows.rows, rows.cols, {scores});
  kernels<T>().scale_rows(rows, scale, scores->value, pattern->value, false);

  tape.on_backward(pattern, [=, &tape] {
    kernels<T>().scale_rows(rows, scale, pattern->grad, tape.grad(scores), true);
  });
  return pattern;
}

ICLAB_FOR_BOTH_TYPES(scale_rows);

}  // namespace iclab

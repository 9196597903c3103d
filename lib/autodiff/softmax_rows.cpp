#include "autodiff/attention_ops.h"

namespace iclab {

template <class T>
Var<T> softmax_rows(Tape<T>& tape, Var<T> scores, const std::int32_t* visible) {
  const MaskedRows rows{scores->rows, scores->cols, visible};
  const Var<T> pattern = tape.result(rows.rows, rows.cols, {scores});
  kernels<T>().softmax(rows, scores->value, pattern->value, nullptr);

  tape.on_backward(pattern, [=, &tape] {
    kernels<T>().softmax_backward(rows, pattern->value, pattern->grad, tape.grad(scores));
  });
  return pattern;
}

ICLAB_FOR_BOTH_TYPES(softmax_rows);

}  // namespace iclab

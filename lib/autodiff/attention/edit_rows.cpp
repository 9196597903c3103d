#include <algorithm>

#include "autodiff/attention_ops.h"

namespace iclab {

template <class T>
Var<T> edit_rows(Tape<T>& tape, Var<T> x, std::span<const RowEdit<T>> edits) {
  const auto scale_ranges = [=](T* data) {
    for (const RowEdit<T>& edit : edits) {
      kernels<T>().scale(edit.end - edit.first, edit.factor, data + edit.first);
      data += x->cols;
    }
  };
  const Var<T> y = tape.result(x->rows, x->cols, {x});
  std::copy_n(x->value, x->size(), y->value);
  scale_ranges(y->value);
  for (Index r = 0; r < x->rows; ++r) y->value[r * x->cols + edits[r].shifted] += edits[r].shift;

  tape.on_backward(y, [=, &tape] {
    scale_ranges(y->grad);
    tape.hand_over_grad(y, x);
  });
  return y;
}

ICLAB_FOR_BOTH_TYPES(edit_rows);

}  // namespace iclab

#include "autodiff/attention_ops.h"

namespace iclab {

template <class T>
Var<T> softmax_rows(Tape<T>& tape, Var<T> scores, const std::int32_t* visible) {
  // Calls work(rows, offset of their first entry).
  const auto for_rows = [=, &tape](const auto& work) {
    tape.in_parts(scores->rows, scores->cols, [&](Index first, Index count) {
      work(MaskedRows{count, scores->cols, visible != nullptr ? visible + first : nullptr},
           first * scores->cols);
    });
  };
  const Var<T> pattern = tape.result(scores->rows, scores->cols, {scores});
  for_rows([&](const MaskedRows& rows, Index i) {
    kernels<T>().softmax(rows, scores->value + i, pattern->value + i, nullptr);
  });

  tape.on_backward(pattern, [=, &tape] {
    T* dscores = tape.grad(scores);
    for_rows([&](const MaskedRows& rows, Index i) {
      kernels<T>().softmax_backward(rows, pattern->value + i, pattern->grad + i, dscores + i);
    });
  });
  return pattern;
}

ICLAB_FOR_BOTH_TYPES(softmax_rows);

}  // namespace iclab

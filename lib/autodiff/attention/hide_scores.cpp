#include <algorithm>

#include "autodiff/attention_ops.h"

namespace iclab {

template <class T>
Var<T> hide_scores(Tape<T>& tape, Var<T> scores, const std::int32_t* prefix,
                   const std::int32_t* visible, T fill) {
  const auto for_kept = [=](const auto& visit) {
    for (Index r = 0; r < scores->rows; ++r) {
      for (Index j = 0; j < prefix[r]; ++j) visit(r * scores->cols + j);
      if (visible[r] > prefix[r]) visit(r * scores->cols + visible[r] - 1);
    }
  };
  const Var<T> kept = tape.result(scores->rows, scores->cols, {scores});
  std::fill_n(kept->value, kept->size(), fill);
  for_kept([&](Index i) { kept->value[i] = scores->value[i]; });

  tape.on_backward(kept, [=, &tape] {
    T* dscores = tape.grad(scores);
    for_kept([&](Index i) { dscores[i] += kept->grad[i]; });
  });
  return kept;
}

ICLAB_FOR_BOTH_TYPES(hide_scores);

}  // namespace iclab

#include "autodiff/ops.h"

namespace iclab {

template <class T>
Var<T> cross_entropy(Tape<T>& tape, Var<T> logits, const T* targets, const T* weights) {
  const MaskedRows rows{logits->rows, logits->cols};
  const auto target_entry = [=](Index r) { return r * rows.cols + static_cast<Index>(targets[r]); };
  T* probabilities = tape.arena().template array<T>(logits->size()).data();
  T* per_row = tape.arena().template array<T>(rows.rows).data();  // log sums, and later scales
  kernels<T>().softmax(rows, logits->value, probabilities, per_row);
  double sum = 0;
  for (Index r = 0; r < rows.rows; ++r) {
    if (weights[r] != 0) sum += weights[r] * (per_row[r] - logits->value[target_entry(r)]);
  }
  const Var<T> loss = tape.result(1, 1, {logits});
  *loss->value = static_cast<T>(sum);

  // dlogits = weight (probabilities - one-hot target)
  tape.on_backward(loss, [=, &tape] {
    for (Index r = 0; r < rows.rows; ++r) {
      per_row[r] = *loss->grad * weights[r];
      if (weights[r] != 0) probabilities[target_entry(r)] -= 1;
    }
    kernels<T>().scale_rows(rows, per_row, probabilities, tape.grad(logits), true);
  });
  return loss;
}

ICLAB_FOR_BOTH_TYPES(cross_entropy);

}  // namespace iclab

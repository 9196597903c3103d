#include "autodiff/ops.h"

namespace iclab {

template <class T>
Var<T> squared_error(Tape<T>& tape, Var<T> prediction, const T* targets, const T* weights) {
  const Index cols = prediction->cols;
  const T share = 1 / static_cast<T>(cols);
  const auto for_scored = [=](const auto& visit) {
    for (Index r = 0; r < prediction->rows; ++r) {
      if (weights[r] == 0) continue;
      for (Index i = r * cols; i < (r + 1) * cols; ++i) {
        visit(i, share * weights[r], prediction->value[i] - targets[i]);
      }
    }
  };
  const Var<T> loss = tape.result(1, 1, {prediction});
  double sum = 0;
  for_scored([&](Index /*i*/, T weight, T error) { sum += weight * error * error; });
  *loss->value = static_cast<T>(sum);

  tape.on_backward(loss, [=, &tape] {
    T* dprediction = tape.grad(prediction);
    for_scored(
        [&](Index i, T weight, T error) { dprediction[i] += 2 * *loss->grad * weight * error; });
  });
  return loss;
}

ICLAB_FOR_BOTH_TYPES(squared_error);

}  // namespace iclab

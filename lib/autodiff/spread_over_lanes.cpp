#include <algorithm>

#include "autodiff/lane_ops.h"

namespace iclab {

template <class T>
LaneMatrix<T> spread_over_lanes(Tape<T>& tape, Var<T> x, Index first_row, Index rows, Index lanes) {
  const Index first = first_row * x->cols;
  const Var<T> spread = tape.result(rows * x->cols, lanes, {x});
  for (Index i = 0; i < spread->rows; ++i)
    std::fill_n(spread->value + i * lanes, lanes, x->value[first + i]);

  tape.on_backward(spread, [=, &tape] {
    const auto ones = tape.arena().template array<T>(lanes);
    std::ranges::fill(ones, T{1});
    T* dx = tape.grad(x) + first;
    for (Index i = 0; i < spread->rows; ++i)
      dx[i] += kernels<T>().dot(lanes, spread->grad + i * lanes, ones.data());
  });
  return {spread, rows, x->cols};
}

ICLAB_FOR_BOTH_TYPES(spread_over_lanes);

}  // namespace iclab

#include "autodiff/lane_ops.h"

namespace iclab {

template <class T>
Var<T> stack_lanes(Tape<T>& tape, LaneMatrix<T> x, Index count) {
  const Var<T> entries = x.entries;
  // Calls visit(offset in the lanes, offset in the stack) for every number.
  const auto for_numbers = [=](const auto& visit) {
    for (Index i = 0; i < entries->rows; ++i) {
      for (Index lane = 0; lane < count; ++lane)
        visit(i * entries->cols + lane, lane * entries->rows + i);
    }
  };
  const Var<T> stack = tape.result(count * x.rows, x.cols, {entries});
  for_numbers([&](Index from, Index to) { stack->value[to] = entries->value[from]; });

  tape.on_backward(stack, [=, &tape] {
    T* dentries = tape.grad(entries);
    for_numbers([&](Index from, Index to) { dentries[from] += stack->grad[to]; });
  });
  return stack;
}

ICLAB_FOR_BOTH_TYPES(stack_lanes);

}  // namespace iclab

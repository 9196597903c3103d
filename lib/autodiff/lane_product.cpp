#include "autodiff/lane_ops.h"

namespace iclab {

template <class T>
LaneMatrix<T> lane_product(Tape<T>& tape, LaneMatrix<T> a, LaneMatrix<T> b, LaneMatrix<T> addend) {
  const Index lanes = a.entries->cols;
  const LaneMatrix<T> c{tape.result(a.rows * b.cols, lanes, {a.entries, b.entries, addend.entries}),
                        a.rows, b.cols};
  const auto left = a.strided(a.entries->value);
  const auto right = b.strided(b.entries->value);
  kernels<T>().lane_gemm({a.rows, b.cols, a.cols, left, right, c.strided(c.entries->value),
                          c.strided(addend.entries ? addend.entries->value : nullptr)},
                         lanes);

  tape.on_backward(c.entries, [=, &tape] {
    const auto dc = c.strided(c.entries->grad);
    const auto send = [&](LaneMatrix<T> x, Index depth, Strided<T> first, Strided<T> second) {
      if (!x.entries->needs_grad) return;
      const auto earlier = x.strided(x.entries->grad);
      kernels<T>().lane_gemm(
          {x.rows, x.cols, depth, first, second, x.strided(tape.grad_to_fill(x.entries)), earlier},
          lanes);
    };
    send(a, b.cols, dc, right.transposed());
    send(b, a.rows, left.transposed(), dc);
    if (addend.entries) tape.hand_over_grad(c.entries, addend.entries);
  });
  return c;
}

ICLAB_FOR_BOTH_TYPES(lane_product);

}  // namespace iclab

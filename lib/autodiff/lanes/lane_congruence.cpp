#include "autodiff/lane_ops.h"

namespace iclab {

// With M = I + u, H = g M and S = dc + dc': du = H S, and dg = M dc M'. Knowing that g is symmetric
// saves one product of four, and two of three where g is a constant.
LaneMatrix lane_congruence(Tape& tape, const LaneMatrix& g, const LaneMatrix& u) {
  const Index n = g.rows;
  const auto square = [=](Output data) {
    return MatrixView<Real>{data, n * kLaneCount, kLaneCount};
  };
  const auto multiply = [=, &tape](MatrixView<Real> a, MatrixView<Real> b, Output c,
                                   Output addend) {
    tape.run(op::LaneProduct{
        {.m = n, .n = n, .k = n, .a = a, .b = b, .c = square(c), .addend = square(addend)}});
  };
  const Var c = tape.result(n * n, kLaneCount, {g.entries, u.entries});
  const MatrixView<Real> update = u.values();
  const Output half = tape.scratch(c->size());
  multiply(g.values(), update, half, g.entries->value);
  multiply(update.transposed(), square(half), c->value, half);

  tape.on_backward(c, [=, &tape] {
    const Output work = c->value;  // every operation that read it has had its backward half
    if (u.entries->needs_grad) {
      tape.run(op::LaneSymmetrise{.side = n, .x = c->grad, .y = work});
      const Output earlier = u.entries->grad;
      multiply(square(half), square(work), tape.grad_target(u.entries).buffer, earlier);
    }
    if (!g.entries->needs_grad) return;
    multiply(update, square(c->grad), work, c->grad);
    multiply(square(work), update.transposed(), c->grad, work);
    tape.hand_over_grad(c, g.entries);
  });
  return {c, n, n};
}

}  // namespace iclab

#include "autodiff/lane_ops.h"

namespace iclab {
namespace {

Shared shared_of(const LaneMatrix& a, const LaneMatrix& b) {
  if (a.is_shared) return Shared::a;
  return b.is_shared ? Shared::b : Shared::none;
}

// The gradient of x in c = x other is dc other'. The kernel writes whole rows, so the gradient of a
// transposed x is taken as its transpose, other dc'.
void send_to_left(Tape& tape, const LaneMatrix& x, const LaneMatrix& other, const LaneMatrix& c) {
  if (!x.entries->needs_grad) return;
  if (x.is_shared) tape.grad(x.entries);  // x may be only a part of it
  const auto [gradient, accumulates] = tape.grad_target(x.entries);
  const LaneMatrix stored = x.is_transposed ? x.transposed() : x;
  const MatrixView<Real> dx = stored.view(gradient);
  const MatrixView<Real> dc = c.view(c.entries->grad);
  const Shared shared = x.is_transposed ? shared_of(other, c) : shared_of(c, other);
  tape.run(op::LaneProduct{{.m = stored.rows,
                            .n = stored.cols,
                            .k = c.cols,
                            .a = x.is_transposed ? other.values() : dc,
                            .b = (x.is_transposed ? dc : other.values()).transposed(),
                            .c = dx,
                            .addend = accumulates ? dx : MatrixView<Real>{}},
                           x.is_shared ? Shared::c : shared});
}

}  // namespace

LaneMatrix lane_product(Tape& tape, const LaneMatrix& a, const LaneMatrix& b,
                        const LaneMatrix& addend) {
  const Var start = addend.entries;
  const LaneMatrix c{tape.result(a.rows * b.cols, kLaneCount, {a.entries, b.entries, start}),
                     a.rows, b.cols};
  tape.run(op::LaneProduct{{.m = a.rows,
                            .n = b.cols,
                            .k = a.cols,
                            .a = a.values(),
                            .b = b.values(),
                            .c = c.values(),
                            .addend = start ? addend.values() : MatrixView<Real>{}},
                           shared_of(a, b)});

  tape.on_backward(c.entries, [=, &tape] {
    send_to_left(tape, a, b, c);
    send_to_left(tape, b.transposed(), a.transposed(), c.transposed());  // c' = b' a'
    if (start) tape.hand_over_grad(c.entries, start);
  });
  return c;
}

}  // namespace iclab

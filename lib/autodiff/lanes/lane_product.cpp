#include "autodiff/lane_ops.h"

namespace iclab {
namespace {

template <class T>
Shared shared_of(const LaneMatrix<T>& a, const LaneMatrix<T>& b) {
  if (a.is_shared) return Shared::a;
  return b.is_shared ? Shared::b : Shared::none;
}

// The gradient of x in c = x other is dc other'. The kernel writes whole rows, so that of a
// transposed x is taken as its transpose, other dc'.
template <class T>
void send_to_left(Tape<T>& tape, const LaneMatrix<T>& x, const LaneMatrix<T>& other,
                  const LaneMatrix<T>& c) {
  if (!x.entries->needs_grad) return;
  const LaneMatrix<T> stored = x.is_transposed ? x.transposed() : x;
  const bool adds = x.is_shared || x.entries->grad != nullptr;
  const auto dx = stored.strided(x.is_shared ? tape.grad(x.entries) : tape.grad_to_fill(x.entries));
  const auto dc = c.strided(c.entries->grad);
  const auto values = other.strided(other.entries->value);
  const Shared shared = x.is_transposed ? shared_of(other, c) : shared_of(c, other);
  kernels<T>().lane_gemm(
      {stored.rows, stored.cols, c.cols, x.is_transposed ? values : dc,
       (x.is_transposed ? dc : values).transposed(), dx, adds ? dx : Strided<T>{}},
      x.is_shared ? Shared::c : shared);
}

}  // namespace

template <class T>
LaneMatrix<T> lane_product(Tape<T>& tape, const LaneMatrix<T>& a, const LaneMatrix<T>& b,
                           const LaneMatrix<T>& addend) {
  const Var<T> start = addend.entries;
  const LaneMatrix<T> c{tape.result(a.rows * b.cols, kLaneCount, {a.entries, b.entries, start}),
                        a.rows, b.cols};
  kernels<T>().lane_gemm(
      {a.rows, b.cols, a.cols, a.strided(a.entries->value), b.strided(b.entries->value),
       c.strided(c.entries->value), start ? c.strided(start->value) : Strided<T>{}},
      shared_of(a, b));

  tape.on_backward(c.entries, [=, &tape] {
    send_to_left(tape, a, b, c);
    send_to_left(tape, b.transposed(), a.transposed(), c.transposed());  // c' = b' a'
    if (start) tape.hand_over_grad(c.entries, start);
  });
  return c;
}

ICLAB_FOR_BOTH_TYPES(lane_product);

}  // namespace iclab

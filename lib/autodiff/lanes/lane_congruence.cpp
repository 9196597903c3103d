

#include "autodiff/lane_ops.h"

namespace iclab {

// With M = I + u, H = g M and S = dc + dc': du = H S, and dg = M dc M'. Knowing that g is symmetric
// saves one product of four, and two of three where g is a constant.
template <class T>
LaneMatrix<T> lane_congruence(Tape<T>& tape, const LaneMatrix<T>& g, const LaneMatrix<T>& u) {
  const Index n = g.rows;
  const auto square = [=](T* data) { return Strided<T>{data, n * kLaneCount, kLaneCount}; };
  const auto multiply = [=](Strided<T> a, Strided<T> b, T* c, T* addend) {
    kernels<T>().lane_gemm({n, n, n, a, b, square(c), square(addend)}, Shared::none);
  };
  const Var<T> c = tape.result(n * n, kLaneCount, {g.entries, u.entries});
  const Strided<T> update = square(u.entries->value);
  T* half = tape.arena().template array<T>(c->size()).data();
  multiply(square(g.entries->value), update, half, g.entries->value);
  multiply(update.transposed(), square(half), c->value, half);

  tape.on_backward(c, [=, &tape] {
    T* scratch = c->value;  // everything that read it has had its turn
    if (u.entries->needs_grad) {
      for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j < n; ++j) {
          const Index entry = (i * n + j) * kLaneCount;
          kernels<T>().add(kLaneCount, c->grad + entry, c->grad + (j * n + i) * kLaneCount,
                           scratch + entry);
        }
      }
      T* earlier = u.entries->grad;
      multiply(square(half), square(scratch), tape.grad_to_fill(u.entries), earlier);
    }
    if (!g.entries->needs_grad) return;
    multiply(update, square(c->grad), scratch, c->grad);
    multiply(square(scratch), update.transposed(), c->grad, scratch);
    tape.hand_over_grad(c, g.entries);
  });
  return {c, n, n};
}

ICLAB_FOR_BOTH_TYPES(lane_congruence);

}  // namespace iclab

#include <algorithm>

#include "autodiff/ops.h"

namespace iclab {

namespace {

// Calls visit(i, length) for each stretch of consecutive rows, which can move as one piece.
template <class Visit>
void for_stretches(std::span<const Index> rows, const Visit& visit) {
  for (Index i = 0, end = 1; i < std::ssize(rows); i = end++) {
    while (end < std::ssize(rows) && rows[end] == rows[end - 1] + 1) ++end;
    visit(i, end - i);
  }
}

}  // namespace

template <class T>
Var<T> gather_rows(Tape<T>& tape, Var<T> x, std::span<const Index> rows) {
  const Index cols = x->cols;
  const Var<T> y = tape.result(std::ssize(rows), cols, {x});
  for_stretches(rows, [&](Index i, Index length) {
    std::copy_n(x->value + rows[i] * cols, length * cols, y->value + i * cols);
  });

  tape.on_backward(y, [=, &tape] {
    T* dx = tape.grad(x);
    for_stretches(rows, [&](Index i, Index length) {
      kernels<T>().add(length * cols, dx + rows[i] * cols, y->grad + i * cols, dx + rows[i] * cols);
    });
  });
  return y;
}

ICLAB_FOR_BOTH_TYPES(gather_rows);

}  // namespace iclab

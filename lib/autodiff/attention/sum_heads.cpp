#include <algorithm>

#include "autodiff/attention_ops.h"

namespace iclab {

template <class T>
Var<T> sum_heads(Tape<T>& tape, Var<T> z, Index heads) {
  if (heads == 1) return z;
  const Index size = z->cols / heads;
  const Var<T> sum = tape.result(z->rows, size, {z});
  std::fill_n(sum->value, sum->size(), T{0});
  for (Index r = 0; r < z->rows; ++r) {
    kernels<T>().add_column_sums(heads, size, z->value + r * z->cols, sum->value + r * size);
  }

  tape.on_backward(sum, [=, &tape] {
    T* dz = tape.grad(z);
    for (Index i = 0; i < z->rows * heads; ++i) {
      kernels<T>().add_scaled(size, 1, sum->grad + i / heads * size, dz + i * size);
    }
  });
  return sum;
}

ICLAB_FOR_BOTH_TYPES(sum_heads);

}  // namespace iclab

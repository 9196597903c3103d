#include "autodiff/attention_ops.h"

namespace iclab {

Var sum_heads(Tape& tape, Var z, Index heads) {
  if (heads == 1) return z;
  const Var sum = tape.result(z->rows, z->cols / heads, {z});
  const op::SumHeads forward{
      .rows = z->rows, .heads = heads, .size = sum->cols, .z = z->value, .sum = sum->value};
  tape.run(forward);

  tape.on_backward(sum, [=, &tape] {
    tape.run(op::SumHeadsBackward{.forward = forward, .dsum = sum->grad, .dz = tape.grad(z)});
  });
  return sum;
}

}  // namespace iclab

#include "autodiff/ops.h"

namespace iclab {

Var weighted_sum(Tape& tape, Var x, Var weights) {
  const Index n = x->size();
  const Var sum = tape.result(1, 1, {x});
  tape.run(op::Product{
      .m = 1, .n = 1, .k = n, .a = {x->value, n}, .b = {weights->value, 1}, .c = sum->values()});

  tape.on_backward(sum, [=, &tape] {
    const MatrixView<Real> dx{tape.grad(x), n};
    tape.run(op::Product{.m = 1,
                         .n = n,
                         .k = 1,
                         .a = sum->grads(),
                         .b = {weights->value, n},
                         .c = dx,
                         .addend = dx});
  });
  return sum;
}

}  // namespace iclab

#include "autodiff/ops.h"

namespace iclab {

Var linear_by_head(Tape& tape, Var x, Var weight, Var bias, Index heads, HeadBlocks blocks) {
  const Index in = x->cols / heads;
  const Index out = blocks == HeadBlocks::rows ? weight->rows / heads : weight->rows;
  const Index step = blocks == HeadBlocks::rows ? out * in : in;
  const auto block = [=](Output numbers, Index head) {
    return MatrixView<Real>{numbers + head * step, weight->cols};
  };
  const Var y = tape.result(x->rows, heads * out, {x, weight, bias});
  for (Index head = 0; head < heads; ++head) {
    tape.run(op::Product{.m = x->rows,
                         .n = out,
                         .k = in,
                         .a = {x->value + head * in, x->cols},
                         .b = block(weight->value, head).transposed(),
                         .c = {y->value + head * out, y->cols},
                         .bias = bias ? bias->value + head * out : Output{}});
  }

  tape.on_backward(y, [=, &tape] {
    for (Index head = 0; head < heads; ++head) {
      const MatrixView<Real> dy{y->grad + head * out, y->cols};
      if (x->needs_grad) {
        const MatrixView<Real> dx{tape.grad(x) + head * in, x->cols};
        tape.run(op::Product{.m = x->rows,
                             .n = in,
                             .k = out,
                             .a = dy,
                             .b = block(weight->value, head),
                             .c = dx,
                             .addend = dx});
      }
      if (weight->needs_grad) {
        const MatrixView<Real> dw = block(tape.grad(weight), head);
        tape.run(op::Product{.m = out,
                             .n = in,
                             .k = x->rows,
                             .a = dy.transposed(),
                             .b = {x->value + head * in, x->cols},
                             .c = dw,
                             .addend = dw});
      }
    }
    if (bias && bias->needs_grad)
      tape.run(op::AddColumnSums{
          .rows = y->rows, .cols = y->cols, .x = y->grad, .sums = tape.grad(bias)});
  });
  return y;
}

}  // namespace iclab

#include "autodiff/ops.h"

namespace iclab {
namespace {

// Adds a product to the gradient of x, or fills that gradient if it is the first to arrive.
void send_product(Tape& tape, op::Product product, Var x) {
  product.addend = x->grads();
  product.c = {tape.grad_target(x).buffer, x->cols};
  tape.run(product);
}

}  // namespace

Var linear(Tape& tape, Var x, Var weight, Var bias, Var residual) {
  const Index rows = x->rows;
  const Index in = weight->cols;
  const Index out = weight->rows;
  const Var y = tape.result(rows, out, {x, weight, bias, residual});
  tape.run(op::Product{.m = rows,
                       .n = out,
                       .k = in,
                       .a = x->values(),
                       .b = weight->values().transposed(),
                       .c = y->values(),
                       .addend = residual ? residual->values() : MatrixView<Real>{},
                       .bias = bias ? bias->value : Output{}});

  tape.on_backward(y, [=, &tape] {
    const MatrixView<Real> dy = y->grads();
    if (x->needs_grad)
      send_product(tape, {.m = rows, .n = in, .k = out, .a = dy, .b = weight->values()}, x);
    if (weight->needs_grad && weight->postponed < 0)
      send_product(tape, {.m = out, .n = in, .k = rows, .a = dy.transposed(), .b = x->values()},
                   weight);
    if (bias && bias->needs_grad)
      tape.run(op::AddColumnSums{.rows = rows, .cols = out, .x = y->grad, .sums = tape.grad(bias)});
    if (weight->postponed >= 0)
      tape.postpone({weight->postponed, tape.kept_grad(y, residual != nullptr), rows, x->values()});
    if (residual) tape.hand_over_grad(y, residual);
  });
  return y;
}

}  // namespace iclab

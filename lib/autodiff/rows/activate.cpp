#include "autodiff/ops.h"

namespace iclab {

Var activate(Tape& tape, Var x, ActivationKind function) {
  const Var y = tape.result(x->rows, x->cols, {x});
  // A GELU keeps its slope in place of x, which saves the backward half a second exponential.
  const bool is_gelu = function == ActivationKind::gelu || function == ActivationKind::exact_gelu;
  const Output slope = is_gelu && x->needs_grad ? x->value : Output{};
  tape.run(op::Activate{
      .function = function, .count = x->size(), .x = x->value, .y = y->value, .slope = slope});

  tape.on_backward(y, [=, &tape] {
    tape.run(op::ActivateBackward{.function = function,
                                  .count = y->size(),
                                  .saved = is_gelu ? slope : y->value,
                                  .grad = y->grad});
    tape.hand_over_grad(y, x);
  });
  return y;
}

}  // namespace iclab

#include "autodiff/ops.h"

namespace iclab {

Var loss(Tape& tape, Loss kind, Var outputs, Var targets, Var weights) {
  const Var sum = tape.result(1, 1, {outputs});
  const op::Loss forward{
      .kind = kind,
      .rows = outputs->rows,
      .cols = outputs->cols,
      .outputs = outputs->value,
      .targets = targets->value,
      .weights = weights->value,
      .saved = kind == Loss::mse ? Output{} : tape.scratch(outputs->size() + outputs->rows),
      .loss = sum->value};
  tape.run(forward);

  tape.on_backward(sum, [=, &tape] {
    tape.run(
        op::LossBackward{.forward = forward, .dloss = sum->grad, .doutputs = tape.grad(outputs)});
  });
  return sum;
}

}  // namespace iclab

#include "autodiff/attention_ops.h"

namespace iclab {

Var softmax_rows(Tape& tape, Var scores, Buffer<const std::int32_t> visible) {
  const Var y = tape.result(scores->rows, scores->cols, {scores});
  const op::Softmax forward{
      .rows = y->rows, .cols = y->cols, .visible = visible, .x = scores->value, .y = y->value};
  tape.run(forward);

  tape.on_backward(y, [=, &tape] {
    tape.run(op::SoftmaxBackward{.forward = forward, .dy = y->grad, .dx = tape.grad(scores)});
  });
  return y;
}

}  // namespace iclab

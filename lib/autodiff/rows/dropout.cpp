#include "autodiff/ops.h"

namespace iclab {

Var dropout(Tape& tape, Var x, std::span<const RandomRows> parts, double rate) {
  const Var y = tape.result(x->rows, x->cols, {x});
  const op::Dropout forward{.parts = tape.upload(parts),
                            .rows = x->rows,
                            .cols = x->cols,
                            .rate = rate,
                            .x = x->value,
                            .kept = tape.backend().scratch<std::uint8_t>(x->size()),
                            .y = y->value};
  tape.run(forward);

  tape.on_backward(y, [=, &tape] {
    tape.run(op::DropoutBackward{forward, y->grad});
    tape.hand_over_grad(y, x);
  });
  return y;
}

}  // namespace iclab

#include "autodiff/attention_ops.h"

namespace iclab {

Var edit_rows(Tape& tape, Var x, std::span<const RowEdit> edits) {
  const Var y = tape.result(x->rows, x->cols, {x});
  const DeviceSpan<RowEdit> uploaded = tape.upload(edits);
  tape.run(op::Copy{x->size(), x->value, y->value});
  tape.run(op::EditRows{.edits = uploaded, .cols = x->cols, .x = y->value});

  tape.on_backward(y, [=, &tape] {
    tape.run(op::EditRows{.edits = uploaded, .cols = x->cols, .shifts = false, .x = y->grad});
    tape.hand_over_grad(y, x);
  });
  return y;
}

}  // namespace iclab

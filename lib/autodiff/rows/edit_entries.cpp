#include "autodiff/ops.h"

namespace iclab {

Var edit_entries(Tape& tape, Var x, const EntryEdit& edit) {
  const Var y = tape.result(x->rows, x->cols, {x});
  const DeviceSpan<EntryRun> runs = tape.upload(edit.runs);
  const bool adds = edit.mode == EditMode::add;
  tape.run(op::Copy{x->size(), x->value, y->value});
  tape.run(op::EditRuns{.runs = runs,
                        .source = edit.source ? edit.source->value : Output{},
                        .scale = edit.scale,
                        .y = y->value,
                        .accumulates = adds});

  tape.on_backward(y, [=, &tape] {
    if (!adds)
      tape.run(op::EditRuns{.runs = runs, .y = y->grad});  // what was replaced had no effect
    tape.hand_over_grad(y, x);
  });
  return y;
}

}  // namespace iclab

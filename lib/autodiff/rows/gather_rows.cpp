#include "autodiff/ops.h"

namespace iclab {

Var gather_rows(Tape& tape, Var x, std::span<const Index> rows) {
  const Var y = tape.result(std::ssize(rows), x->cols, {x});
  const DeviceSpan<Index> chosen = tape.upload(rows);
  tape.run(op::GatherRows{.rows = chosen, .cols = x->cols, .x = x->value, .y = y->value});

  tape.on_backward(y, [=, &tape] {
    if (x->postponed >= 0 && !rows.empty())
      return tape.postpone({.parameter = x->postponed, .dy = tape.kept_grad(y), .gathered = rows});
    tape.run(op::ScatterRows{.rows = chosen, .cols = x->cols, .dy = y->grad, .dx = tape.grad(x)});
  });
  return y;
}

}  // namespace iclab

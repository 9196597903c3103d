#include "autodiff/ops.h"

namespace iclab {

Var concatenate_rows(Tape& tape, Var upper, Var lower) {
  const Var both = tape.result(upper->rows + lower->rows, upper->cols, {upper, lower});
  tape.run(op::Copy{upper->size(), upper->value, both->value});
  tape.run(op::Copy{lower->size(), lower->value, both->value + upper->size()});

  tape.on_backward(both, [=, &tape] {
    if (upper->needs_grad) tape.add_to_grad(upper, both->grad);
    if (lower->needs_grad) tape.add_to_grad(lower, both->grad + upper->size());
  });
  return both;
}

}  // namespace iclab

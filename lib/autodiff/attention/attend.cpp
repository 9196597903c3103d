#include "autodiff/attention_ops.h"

namespace iclab {

Var attend(Tape& tape, const AttentionShape& shape, const AttentionOptions& options, Var q, Var k,
           Var v) {
  const Var z = tape.result(q->rows, shape.heads * options.value_size, {q, k, v});
  const op::Attend forward{
      .shape = shape,
      .options = options,
      .q = heads_of(q),
      .k = heads_of(k),
      .v = heads_of(v),
      .saved = z->needs_grad ? tape.scratch(shape.score_rows() * shape.score_width) : Output{},
      .z = z->value};
  tape.run(forward);

  // An input that needs no gradient gets one in scratch memory, which nothing reads.
  tape.on_backward(z, [=, &tape] {
    tape.run(op::AttendBackward{.forward = forward,
                                .dz = z->grad,
                                .dq = tape.grad(q),
                                .dk = tape.grad(k),
                                .dv = tape.grad(v)});
  });
  return z;
}

}  // namespace iclab

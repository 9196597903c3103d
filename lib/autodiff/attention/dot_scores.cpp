#include "autodiff/attention_ops.h"

namespace iclab {

Var dot_scores(Tape& tape, const AttentionShape& shape, Var q, Var k, Index size, double scale) {
  const Var scores = tape.result(shape.score_rows(), shape.score_width, {q, k});
  tape.run(op::DotScores{.shape = shape,
                         .size = size,
                         .scale = scale,
                         .q = heads_of(q),
                         .k = heads_of(k),
                         .scores = scores->value});

  tape.on_backward(scores, [=, &tape] {
    if (q->needs_grad) {
      tape.run(op::MixKeys{.shape = shape,
                           .size = size,
                           .scale = scale,
                           .weights = scores->grad,
                           .v = heads_of(k),
                           .z = {tape.grad(q), q->cols},
                           .accumulates = true});
    }
    if (k->needs_grad) {
      tape.run(op::MixQueries{.shape = shape,
                              .size = size,
                              .scale = scale,
                              .weights = scores->grad,
                              .dz = heads_of(q),
                              .dv = {tape.grad(k), k->cols},
                              .accumulates = true});
    }
  });
  return scores;
}

}  // namespace iclab

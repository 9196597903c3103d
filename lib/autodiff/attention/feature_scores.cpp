#include "autodiff/attention_ops.h"

namespace iclab {

Var feature_scores(Tape& tape, const AttentionShape& shape, Var q, Var k, Var omega, double scale) {
  const Index features = omega->rows;
  const Index size = omega->cols;
  const auto map_of = [&](Var x) {
    const Index vectors = x->size() / size;
    return op::FeatureMap{.tokens = x->rows,
                          .heads = x->cols / size,
                          .x = x->value,
                          .log_shares = tape.scratch(vectors * features),
                          .shares = tape.scratch(vectors * features),
                          .offset = tape.scratch(vectors)};
  };
  const Var scores = tape.result(shape.score_rows(), shape.score_width, {q, k});
  const op::FeatureScores forward{.shape = shape,
                                  .size = size,
                                  .features = features,
                                  .scale = scale,
                                  .omega = omega->value,
                                  .q = map_of(q),
                                  .k = map_of(k),
                                  .overlaps = tape.scratch(scores->size()),
                                  .scores = scores->value};
  tape.run(forward);

  tape.on_backward(scores, [=, &tape] {
    tape.run(op::FeatureScoresBackward{.forward = forward,
                                       .dscores = scores->grad,
                                       .dq = q->needs_grad ? tape.grad(q) : Output{},
                                       .dk = k->needs_grad ? tape.grad(k) : Output{}});
  });
  return scores;
}

}  // namespace iclab

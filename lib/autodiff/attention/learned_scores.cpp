#include "autodiff/attention_ops.h"

namespace iclab {

Var learned_scores(Tape& tape, const AttentionShape& shape, Var table,
                   std::span<const Index> positions) {
  const Var scores = tape.result(shape.score_rows(), shape.score_width, {table});
  const op::LearnedScores forward{.shape = shape,
                                  .context = table->cols,
                                  .positions = tape.upload(positions).items,
                                  .table = table->value,
                                  .scores = scores->value};
  tape.run(forward);

  tape.on_backward(scores, [=, &tape] {
    tape.run(op::LearnedScoresBackward{
        .forward = forward, .dscores = scores->grad, .dtable = tape.grad(table)});
  });
  return scores;
}

}  // namespace iclab

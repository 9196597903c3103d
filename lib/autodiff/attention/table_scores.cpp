#include "autodiff/attention_ops.h"

namespace iclab {

Var table_scores(Tape& tape, const AttentionShape& shape, Var table, std::span<const Index> ids,
                 Var factors_and_shifts) {
  const Var scores = tape.result(shape.query_rows, shape.score_width, {table});
  const op::TableScores forward{.shape = shape,
                                .vocab = table->cols,
                                .ids = tape.upload(ids).items,
                                .factors_and_shifts = factors_and_shifts->value,
                                .table = table->value,
                                .scores = scores->value};
  tape.run(forward);

  tape.on_backward(scores, [=, &tape] {
    tape.run(op::TableScoresBackward{
        .forward = forward, .dscores = scores->grad, .dtable = tape.grad(table)});
  });
  return scores;
}

}  // namespace iclab

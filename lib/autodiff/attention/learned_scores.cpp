#include <algorithm>

#include "autodiff/attention_ops.h"

namespace iclab {

template <class T>
Var<T> learned_scores(Tape<T>& tape, const AttentionShape& shape, Var<T> table) {
  const Index context = table->cols;
  // Calls visit(offset in the table, offset in the scores, keys) for every row of scores.
  const auto for_rows = [=](const auto& visit) {
    Index row = 0;
    for (const Segment& p : shape.prompts) {
      for (Index head = 0; head < shape.heads; ++head) {
        for (Index t = 0; t < p.queries; ++t) {
          visit((head * context + t) * context, row++ * shape.score_width, p.keys);
        }
      }
    }
  };
  const Var<T> scores = tape.result(shape.heads * shape.query_rows(), shape.score_width, {table});
  for_rows([&](Index from, Index to, Index keys) {
    std::copy_n(table->value + from, keys, scores->value + to);
  });

  tape.on_backward(scores, [=, &tape] {
    T* dtable = tape.grad(table);
    for_rows([&](Index from, Index to, Index keys) {
      for (Index j = 0; j < keys; ++j) dtable[from + j] += scores->grad[to + j];
    });
  });
  return scores;
}

ICLAB_FOR_BOTH_TYPES(learned_scores);

}  // namespace iclab

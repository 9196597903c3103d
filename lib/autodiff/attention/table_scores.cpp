#include "autodiff/attention_ops.h"

namespace iclab {

template <class T>
Var<T> table_scores(Tape<T>& tape, const AttentionShape& shape, Var<T> table,
                    std::span<const TableKey<T>> tokens) {
  // Calls visit(offset in the table, offset in the scores, key) for every score.
  const auto for_scores = [=](const auto& visit) {
    for (const Segment& p : shape.prompts) {
      const std::span keys = tokens.subspan(p.first_key, p.keys);
      for (Index row = p.first_query; row < p.first_query + p.queries; ++row) {
        const Index from = tokens[row].id * table->cols;
        Index to = row * shape.score_width;
        for (const TableKey<T>& key : keys) visit(from + key.id, to++, key);
      }
    }
  };
  const Var<T> scores = tape.result(shape.query_rows(), shape.score_width, {table});
  for_scores([in = table->value, out = scores->value](Index from, Index to, TableKey<T> key) {
    out[to] = key.factor * in[from] + key.shift;
  });

  tape.on_backward(scores, [=, &tape] {
    for_scores([din = tape.grad(table), dout = scores->grad](
                   Index from, Index to, TableKey<T> key) { din[from] += key.factor * dout[to]; });
  });
  return scores;
}

ICLAB_FOR_BOTH_TYPES(table_scores);

}  // namespace iclab

#include "autodiff/attention_ops.h"

namespace iclab {

template <class T>
Var<T> dot_scores(Tape<T>& tape, const AttentionShape& shape, Var<T> q, Var<T> k, Index size,
                  T scale) {
  const auto queries = [=](T* data, const Segment& p) {
    return shape.head_rows(data, q->cols, p.first_query, size);
  };
  const auto keys = [=](T* data, const Segment& p) {
    return shape.head_rows(data, k->cols, p.first_key, size);
  };
  const Var<T> scores = tape.result(shape.heads * q->rows, shape.score_width, {q, k});
  shape.for_prompts(tape, [&](const Segment& p) {
    kernels<T>().gemm({p.queries,
                       p.keys,
                       size,
                       queries(q->value, p),
                       keys(k->value, p).transposed(),
                       shape.score_rows(scores->value, p),
                       {},
                       scale,
                       shape.heads});
  });

  tape.on_backward(scores, [=, &tape] {
    if (q->needs_grad) tape.grad(q);
    if (k->needs_grad) tape.grad(k);
    shape.for_prompts(tape, [&](const Segment& p) {
      const auto dscores = shape.score_rows(scores->grad, p);
      if (q->needs_grad) {
        const auto dq = queries(q->grad, p);
        kernels<T>().gemm(
            {p.queries, size, p.keys, dscores, keys(k->value, p), dq, dq, scale, shape.heads});
      }
      if (k->needs_grad) {
        const auto dk = keys(k->grad, p);
        kernels<T>().gemm({p.keys, size, p.queries, dscores.transposed(), queries(q->value, p), dk,
                           dk, scale, shape.heads});
      }
    });
  });
  return scores;
}

ICLAB_FOR_BOTH_TYPES(dot_scores);

}  // namespace iclab

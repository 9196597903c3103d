#include <algorithm>

#include "autodiff/attention_ops.h"

namespace iclab {

template <class T>
Var<T> skip_and_mix(Tape<T>& tape, const AttentionShape& shape, Var<T> pattern, Var<T> v,
                    Var<T> bias) {
  const Index size = v->cols;
  const auto rows_of = [=](T* data, const Segment& p) {
    return shape.head_rows(data, size, p.first_query, size);
  };
  T* mixing = tape.arena().template array<T>(pattern->size()).data();  // I + pattern
  std::copy_n(pattern->value, pattern->size(), mixing);
  for (const Segment& p : shape.prompts) {
    const auto rows = shape.score_rows(mixing, p);
    for (Index t = 0; t < p.queries; ++t) rows.data[t * (rows.row + 1)] += 1;
  }
  const Var<T> y = tape.result(v->rows, size, {pattern, v, bias});
  for (const Segment& p : shape.prompts) {
    kernels<T>().gemm({p.queries,
                       size,
                       p.keys,
                       shape.score_rows(mixing, p),
                       rows_of(v->value, p),
                       rows_of(y->value, p),
                       {bias->value, 0}});
  }

  tape.on_backward(y, [=, &tape] {
    if (bias->needs_grad) kernels<T>().add_column_sums(y->rows, size, y->grad, tape.grad(bias));
    const bool v_had_grad = v->grad != nullptr;
    for (const Segment& p : shape.prompts) {
      const auto dy = rows_of(y->grad, p);
      if (pattern->needs_grad) {
        const auto dpattern = shape.score_rows(tape.grad(pattern), p);
        kernels<T>().gemm(
            {p.queries, p.keys, size, dy, rows_of(v->value, p).transposed(), dpattern, dpattern});
      }
      if (v->needs_grad) {
        const auto dv = rows_of(tape.grad_to_fill(v), p);
        kernels<T>().gemm({p.keys, size, p.queries, shape.score_rows(mixing, p).transposed(), dy,
                           dv, v_had_grad ? dv : Strided<T>{}});
      }
    }
  });
  return y;
}

ICLAB_FOR_BOTH_TYPES(skip_and_mix);

}  // namespace iclab

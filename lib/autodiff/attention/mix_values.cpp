#include "autodiff/attention_ops.h"

namespace iclab {

template <class T>
Var<T> mix_values(Tape<T>& tape, const AttentionShape& shape, Var<T> pattern, Var<T> v,
                  Index size) {
  const Var<T> z = tape.result(shape.query_rows(), shape.heads * size, {pattern, v});
  const auto values = [=](T* data, const Segment& p) {
    return shape.head_rows(data, v->cols, p.first_key, size);
  };
  const auto mixed = [=](T* data, const Segment& p) {
    return shape.head_rows(data, z->cols, p.first_query, size);
  };
  shape.for_prompts(tape, [&](const Segment& p) {
    kernels<T>().gemm({p.queries,
                       size,
                       p.keys,
                       shape.score_rows(pattern->value, p),
                       values(v->value, p),
                       mixed(z->value, p),
                       {},
                       1,
                       shape.heads});
  });

  tape.on_backward(z, [=, &tape] {
    const bool had_grad = pattern->grad != nullptr;
    if (pattern->needs_grad) tape.grad(pattern);
    if (v->needs_grad) tape.grad(v);
    shape.for_prompts(tape, [&](const Segment& p) {
      const auto dz = mixed(z->grad, p);
      if (pattern->needs_grad) {
        const auto dpattern = shape.score_rows(pattern->grad, p);
        kernels<T>().gemm({p.queries, p.keys, size, dz, values(v->value, p).transposed(), dpattern,
                           had_grad ? dpattern : Strided<T>{}, 1, shape.heads});
      }
      if (v->needs_grad) {
        const auto dv = values(v->grad, p);
        kernels<T>().gemm({p.keys, size, p.queries,
                           shape.score_rows(pattern->value, p).transposed(), dz, dv, dv, 1,
                           shape.heads});
      }
    });
  });
  return z;
}

ICLAB_FOR_BOTH_TYPES(mix_values);

}  // namespace iclab

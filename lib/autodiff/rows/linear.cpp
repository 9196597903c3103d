#include "autodiff/ops.h"

namespace iclab {

template <class T>
Var<T> linear(Tape<T>& tape, Var<T> x, Var<T> weight, std::type_identity_t<Var<T>> bias) {
  const Index in = weight->cols;
  const Index out = weight->rows;
  const Var<T> y = tape.result(x->rows, out, {x, weight, bias});
  tape.fetch(weight);
  tape.multiply({x->rows,
                 out,
                 in,
                 x->values(),
                 weight->values().transposed(),
                 y->values(),
                 {bias ? bias->value : nullptr, 0}});

  tape.on_backward(y, [=, &tape] {
    if (x->needs_grad) {
      tape.fetch(weight);
      tape.send_product({x->rows, in, out, y->grads(), weight->values(), {}}, x);
    }
    if (weight->needs_grad) {
      tape.fetch(x);
      if (weight->grad != nullptr) tape.fetch(weight->grad, weight->size());
      tape.send_product({out, in, x->rows, y->grads().transposed(), x->values(), {}}, weight);
    }
    if (bias && bias->needs_grad)
      kernels<T>().add_column_sums(y->rows, out, y->grad, tape.grad(bias));
  });
  return y;
}

ICLAB_FOR_BOTH_TYPES(linear);

}  // namespace iclab

#include "autodiff/ops.h"

namespace iclab {

template <class T>
Var<T> layer_norm(Tape<T>& tape, Var<T> x, Var<T> gain, Var<T> bias, T eps) {
  const Var<T> y = tape.result(x->rows, x->cols, {x, gain, bias});
  T* statistics = tape.arena().template array<T>(2 * x->rows).data();
  const LayerNormArgs<T> args{x->rows,     x->cols,    x->value,
                              gain->value, statistics, statistics + x->rows};
  tape.in_parts(x->rows, x->cols, [&](Index first, Index rows) {
    kernels<T>().layer_norm({rows, x->cols, x->value + first * x->cols, gain->value,
                             args.mean + first, args.inverse_sd + first},
                            bias->value, eps, y->value + first * x->cols);
  });

  // On one thread, since the gain's gradient is a sum over the rows.
  // An input that needs no gradient gets one in the arena, which nothing reads.
  tape.on_backward(y, [=, &tape] {
    kernels<T>().layer_norm_backward(args, y->grad, tape.grad(x), tape.grad(gain), tape.grad(bias));
  });
  return y;
}

ICLAB_FOR_BOTH_TYPES(layer_norm);

}  // namespace iclab

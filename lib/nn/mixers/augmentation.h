#pragma once

#include "nn/layers.h"

namespace iclab {

// A small network on the keys or the values of all heads, of twice their width and without biases.
//   parallel  W x + c down(gelu(up(x))), where `down` starts at zero
//   serial    down(gelu(up(W x)))
// One that is default-constructed is absent.
class Augmentation {
 public:
  Augmentation() = default;
  Augmentation(const Scope& scope, const Modifications& spec, Index in, Index out)
      : strength_(spec.augment_strength),
        up_(scope.inside("up"), strength_ ? in : out, 2 * out, Role::weight, false),
        down_(scope.inside("down"), 2 * out, out, strength_ ? Role::zero : Role::weight, false) {}

  // x: [keys, in]; projected: W x, [keys, out]
  template <class T>
  Var<T> forward(Pass<T>& pass, Var<T> x, Var<T> projected) const {
    if (up_.is_absent()) return projected;
    const Var<T> g =
        down_.forward(pass, gelu(pass.tape, up_.forward(pass, strength_ ? x : projected)));
    if (!strength_) return g;
    return add(pass.tape, projected,
               scaled_columns(pass.tape, g, 0, g->cols, static_cast<T>(*strength_)));
  }

 private:
  std::optional<double> strength_;  // unset in the serial form
  Projection up_, down_;
};

}  // namespace iclab

#pragma once

#include "nn/projection.h"

namespace iclab {

// down(activation(up(x))), at each token.
class Mlp {
 public:
  Mlp(const Scope& scope, const MlpSpec& spec, Index width)
      : activation_(kind_of(spec.activation)),
        up_(scope.inside("up"), width, spec.hidden, Role::weight, true),
        down_(scope.inside("down"), spec.hidden, spec.outputs, Role::output, true),
        pre_hook_(scope.add_hook("hook_pre", spec.hidden)),
        post_hook_(scope.add_hook("hook_post", spec.hidden)) {}

  // The residual is added unless it is null.
  Var forward(Pass& pass, Var x, Var residual = nullptr) const {
    return finish(pass, up_.forward(pass, x), residual);
  }

  // The two halves, for a fast path that computes the first in its own way.
  const Projection& up() const { return up_; }
  Var finish(Pass& pass, Var x, Var residual = nullptr) const {
    x = activate(pass.tape, pass.hook(pre_hook_, x), activation_);
    return down_.forward(pass, pass.hook(post_hook_, x), residual);
  }

 private:
  static ActivationKind kind_of(Activation activation) {
    if (activation == Activation::relu) return ActivationKind::relu;
    return activation == Activation::gelu ? ActivationKind::gelu : ActivationKind::exact_gelu;
  }

  ActivationKind activation_;
  Projection up_, down_;
  HookPoint pre_hook_, post_hook_;
};

}  // namespace iclab

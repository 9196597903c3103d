#pragma once

#include <optional>

#include "nn/scope.h"

namespace iclab {

// Layer normalisation. One that is default-constructed is absent, and passes its input on.
class Norm {
 public:
  Norm() = default;
  Norm(const Scope& scope, Index width)
      : spec_(scope.norm),
        gain_(scope.add_parameter({"gain", {width}, Role::gain})),
        bias_(scope.add_parameter({"bias", {width}, Role::shift})) {}

  Var forward(Pass& pass, Var x) const {
    if (!gain_) return x;
    return layer_norm(pass.tape, x, pass.parameter(*gain_), pass.parameter(bias_), spec_.eps);
  }

 private:
  NormSpec spec_;
  std::optional<Index> gain_;
  Index bias_ = 0;
};

}  // namespace iclab

#pragma once

#include <optional>

#include "nn/scope.h"

namespace iclab {

// A linear map. One that is default-constructed is absent, and passes its input on.
class Projection {
 public:
  Projection() = default;
  Projection(const Scope& scope, Index in, Index out, Role role, bool bias)
      : weight_(scope.add_parameter({"weight", {out, in}, role, in})) {
    if (bias) bias_ = scope.add_parameter({"bias", {out}, Role::bias, in});
  }
  explicit Projection(Index weight) : weight_(weight) {}

  bool is_absent() const { return !weight_; }
  Index weight() const { return weight_.value(); }
  Index bias() const { return bias_.value(); }

  // [rows, in] to [rows, out]
  Var forward(Pass& pass, Var x) const {
    if (is_absent()) return x;
    return linear(pass.tape, x, pass.parameter(*weight_), bias_ ? pass.parameter(*bias_) : nullptr);
  }

 private:
  std::optional<Index> weight_;
  std::optional<Index> bias_;
};

}  // namespace iclab

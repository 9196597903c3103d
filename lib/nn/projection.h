#pragma once

#include <optional>

#include "autodiff/half_ops.h"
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
  explicit Projection(Index weight, std::optional<Index> bias = {})
      : weight_(weight), bias_(bias) {}

  bool is_absent() const { return !weight_; }
  bool has_bias() const { return bias_.has_value(); }
  Index weight() const { return weight_.value(); }
  Index bias() const { return bias_.value(); }

  // [rows, in] to [rows, out], plus the residual unless that is null.
  Var forward(Pass& pass, Var x, Var residual = nullptr) const {
    if (is_absent()) return residual ? add(pass.tape, residual, x) : x;
    const Var bias = bias_ ? pass.parameter(*bias_) : nullptr;
    if (const HalfMatrix* half = pass.half_parameter(*weight_))
      return linear(pass.tape, x, *half, bias, residual);
    return linear(pass.tape, x, pass.parameter(*weight_), bias, residual);
  }

 private:
  std::optional<Index> weight_;
  std::optional<Index> bias_;
};

}  // namespace iclab

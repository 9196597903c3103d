#pragma once

#include <optional>
#include <string>

#include "nn/pass.h"

namespace iclab {

// Where a part sits: its hooks are named after its own block, and its weights after the block
// that it is tied to.
struct Scope {
  Registry& registry;
  std::string weights{};  // such as "blocks.0.attn."
  std::string hooks{};
  Index block = 0;
  double norm_eps = 0;

  Scope inside(const std::string& part) const {
    return {registry, weights + part + ".", hooks + part + ".", block, norm_eps};
  }
  Index add_parameter(Parameter parameter) const {
    parameter.name = weights + parameter.name;
    return registry.parameters.add(std::move(parameter));
  }
  HookPoint add_hook(const std::string& name, Index width,
                     HookPoint::Rows rows = HookPoint::Rows::tokens, Index heads = 0) const {
    return registry.hooks.emplace_back(HookPoint{hooks + name, rows, width, heads, block});
  }
};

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

  template <class T>
  Var<T> forward(Pass<T>& pass, Var<T> x) const {
    if (is_absent()) return x;
    return linear(pass.tape, x, pass.parameter(*weight_), bias_ ? pass.parameter(*bias_) : nullptr);
  }

 private:
  std::optional<Index> weight_;
  std::optional<Index> bias_;
};

// Layer normalisation, likewise absent by default.
class Norm {
 public:
  Norm() = default;
  Norm(const Scope& scope, Index width)
      : gain_(scope.add_parameter({"gain", {width}, Role::gain})),
        bias_(scope.add_parameter({"bias", {width}, Role::shift})),
        eps_(scope.norm_eps) {}

  template <class T>
  Var<T> forward(Pass<T>& pass, Var<T> x) const {
    if (!gain_) return x;
    return layer_norm(pass.tape, x, pass.parameter(*gain_), pass.parameter(bias_),
                      static_cast<T>(eps_));
  }

 private:
  std::optional<Index> gain_;
  Index bias_ = 0;
  double eps_ = 0;
};

}  // namespace iclab

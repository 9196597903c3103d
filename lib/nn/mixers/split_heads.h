#pragma once

#include "nn/projection.h"

// A mixer's first and last projections, head by head. Their hooks are the two ends of an edge of a
// circuit. They take `heads` times the memory of the stream, so they exist only on request.
namespace iclab {

class HeadInputs {
 public:
  HeadInputs() = default;  // with no hook
  // With 0 heads, the hook is one copy of the stream.
  HeadInputs(const Scope& scope, const std::string& name, Index heads, Index width);

  // map(x). Under the hook, each head instead reads its own copy of the stream, from before the
  // norm. If x has only some rows of the pass, they are `rows`.
  Var project(Pass& pass, const Projection& map, Var x, std::span<const Index> rows = {}) const;

 private:
  HookPoint hook_;
};

class HeadOutputs {
 public:
  HeadOutputs() = default;
  HeadOutputs(const Scope& scope, Index heads, Index width);

  // map(z) plus the residual, unless that is null. An absent map sums the heads.
  Var project(Pass& pass, const Projection& map, Var z, Var residual) const;

 private:
  HookPoint hook_;
};

}  // namespace iclab

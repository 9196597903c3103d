#pragma once

#include "nn/mixers/mixer_spec.h"
#include "nn/projection.h"
#include "nn/state.h"

namespace iclab {

// The part of a block through which tokens see each other. Its constructor registers its weights,
// hooks and state in a Scope.
class Mixer {
 public:
  virtual ~Mixer() = default;

  // x and the result are [tokens of all prompts, width], and pass.rows says whose each row is.
  virtual Var forward(Pass& pass, Var x) const = 0;

  // Only these rows of the result, which ascend, or all if that is empty; plus the residual, unless
  // that is null. Overriding it saves work, most of all in a network's last block.
  virtual Var forward_rows(Pass& pass, Var x, std::span<const Index> rows, Var residual) const {
    x = forward(pass, x);
    if (!rows.empty()) x = gather_rows(pass.tape, x, rows);
    return residual ? add(pass.tape, residual, x) : x;
  }

  // A hook point from which it can go on if Hooks::known has it, and after which no token sees
  // another. Null if there is none.
  virtual const HookPoint* resumable_at() const { return nullptr; }
};

}  // namespace iclab

#pragma once

#include <vector>

#include "nn/scope.h"

namespace iclab {

// What the mixers carry from one pass over some prompts to the next. It starts empty.
struct NetworkState {
  struct Matrix {
    Storage<Real> storage{};
    Index rows = 0;
    Index cols = 0;
  };
  std::vector<Index> past;       // for each prompt, the tokens that have been through
  std::vector<Matrix> matrices;  // one for each StateSlot
};

// One matrix of a mixer's state, on the device. In a pass without state it holds and keeps nothing.
// Gradients do not reach earlier passes through it.
class StateSlot {
 public:
  explicit StateSlot(const Scope& scope) : number_(scope.registry.state_slots++) {}

  // What the last pass stored, or null.
  Var load(Pass& pass) const;
  void store(Pass& pass, Var x) const;

  // For a state that grows by a row a token. x has the rows of this pass. The result, which is also
  // stored, has each prompt's earlier rows before its new ones.
  Var append(Pass& pass, Var x) const;

 private:
  Index number_;
};

}  // namespace iclab

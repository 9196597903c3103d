#pragma once

#include <vector>

#include "nn/scope.h"

namespace iclab {

// What the mixers carry from one pass over some prompts to the next. It starts empty.
//
// A cache has a row for each token. Every prompt has a stretch of its rows, with room to grow, so a
// new token is written in place and the earlier ones are not copied.
class NetworkState {
 public:
  // So many tokens of each prompt have been through.
  Index past(Index prompt) const { return prompts_[prompt].past; }
  // Where a prompt's stretch starts in every cache.
  Index first_cached_row(Index prompt) const { return prompts_[prompt].first_row; }

  // On the device, with the room to grow.
  Index numbers_held() const;

  // Makes room for so many tokens of each prompt. Said beforehand, it spares the caches any move.
  void reserve(Tape& tape, std::span<const Index> tokens);
  // Goes on with these prompts only, whose numbers ascend.
  void keep(Tape& tape, std::span<const Index> prompts);

  // A prompt of `tokens` tokens that goes on from the first `past` of one of this state's.
  struct Branch {
    Index prompt, past, tokens;
  };
  // A state for one pass, which leaves this one as it is. All of this one must be caches.
  NetworkState branched(std::span<const Branch> branches) const;

 private:
  friend class Network;
  friend class StateSlot;

  struct Stretch {
    Index past = 0;
    Index first_row = 0;
    Index room = 0;
    Index parent_row = 0;  // in a branch, where its earlier rows are in the parent's caches
  };
  struct Matrix {
    Storage<Real> storage{};
    Index rows = 0;
    Index cols = 0;
    bool is_cache = false;
  };
  Matrix empty_cache(Tape& tape, Index cols) const;
  Matrix& matrix(Index slot);
  Var cache_of(Tape& tape, Index slot, Index cols);

  std::vector<Stretch> prompts_;
  std::vector<Matrix> matrices_;  // one for each StateSlot
  Index cache_rows_ = 0;
  const NetworkState* parent_ = nullptr;
};

// One matrix of a mixer's state, on the device. In a pass without state it holds and keeps nothing.
// Gradients do not reach earlier passes through it.
class StateSlot {
 public:
  explicit StateSlot(const Scope& scope) : number_(scope.registry.state_slots++) {}

  // What the last pass stored, or null.
  Var load(Pass& pass) const;
  // x has equally many rows for each prompt, in their order.
  void store(Pass& pass, Var x) const;

  // For a cache. x has the rows of this pass. In the result, each prompt has its earlier rows and
  // then its new ones, from first_cached_row on.
  Var append(Pass& pass, Var x) const;

 private:
  Index number_;
};

}  // namespace iclab

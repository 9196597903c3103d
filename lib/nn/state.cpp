#include "nn/state.h"

#include <numeric>

namespace iclab {

// A copy, so that `store` can reuse the memory.
Var StateSlot::load(Pass& pass) const {
  if (pass.state == nullptr || pass.state->matrices[number_].rows == 0) return nullptr;
  const NetworkState::Matrix& kept = pass.state->matrices[number_];
  const Var x = pass.tape.result(kept.rows, kept.cols);
  pass.tape.run(op::Copy{x->size(), kept.storage.buffer, x->value});
  return x;
}

void StateSlot::store(Pass& pass, Var x) const {
  if (pass.state == nullptr) return;
  NetworkState::Matrix& kept = pass.state->matrices[number_];
  if (kept.storage.size < x->size()) {  // doubled, so that a growing cache is seldom moved
    kept.storage = pass.tape.device().allocate(pass.tape.precision(),
                                               std::max(x->size(), 2 * kept.storage.size));
  }
  kept.rows = x->rows;
  kept.cols = x->cols;
  pass.tape.run(op::Copy{x->size(), x->value, kept.storage.buffer});
}

Var StateSlot::append(Pass& pass, Var x) const {
  if (const Var earlier = load(pass)) {
    const auto order = pass.tape.array<Index>(earlier->rows + x->rows);
    auto next = order.begin();
    Index first_earlier = 0;
    for (const PromptRows& p : pass.rows) {
      std::iota(next, next + p.past, first_earlier);
      std::iota(next + p.past, next + p.past + p.count, earlier->rows + p.first);
      next += p.past + p.count;
      first_earlier += p.past;
    }
    x = gather_rows(pass.tape, concatenate_rows(pass.tape, earlier, x), order);
  }
  store(pass, x);
  return x;
}

}  // namespace iclab

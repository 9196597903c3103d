#include "nn/state.h"

#include "core/error.h"

namespace iclab {

// The spare rows are zeros, since some operations go over a whole matrix.
NetworkState::Matrix NetworkState::empty_cache(Tape& tape, Index cols) const {
  Matrix cache{.storage = tape.device().allocate(tape.precision(), cache_rows_ * cols),
               .rows = cache_rows_,
               .cols = cols,
               .is_cache = true};
  tape.run(op::Fill{cache.storage.size, 0, cache.storage.buffer});
  return cache;
}

NetworkState::Matrix& NetworkState::matrix(Index slot) {
  if (slot >= std::ssize(matrices_)) matrices_.resize(slot + 1);
  return matrices_[slot];
}

Index NetworkState::numbers_held() const {
  Index numbers = 0;
  for (const Matrix& kept : matrices_) numbers += kept.storage.size;
  return numbers;
}

void NetworkState::reserve(Tape& tape, std::span<const Index> tokens) {
  if (prompts_.empty()) prompts_.resize(tokens.size());
  if (prompts_.size() != tokens.size())
    throw UsageError("the state is of {} prompts, not {}", prompts_.size(), tokens.size());
  if (std::ranges::equal(prompts_, tokens, std::greater_equal(), &Stretch::room)) return;

  const std::vector<Stretch> before = prompts_;
  cache_rows_ = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    Stretch& p = prompts_[i];
    p.first_row = cache_rows_;
    p.room = std::max(tokens[i], 2 * p.past);  // doubled, so that a growing cache is seldom moved
    cache_rows_ += p.room;
  }
  for (Matrix& old : matrices_) {
    if (!old.is_cache) continue;
    Matrix moved = empty_cache(tape, old.cols);
    for (std::size_t i = 0; i < before.size(); ++i) {
      tape.run(op::Copy{before[i].past * old.cols,
                        old.storage.buffer + before[i].first_row * old.cols,
                        moved.storage.buffer + prompts_[i].first_row * old.cols});
    }
    old = std::move(moved);
  }
}

// In a cache, the stretches of the other prompts simply fall out of use.
void NetworkState::keep(Tape& tape, std::span<const Index> prompts) {
  const Index count = std::ssize(prompts);
  for (Matrix& kept : matrices_) {
    if (kept.is_cache || kept.rows == 0) continue;
    const Index rows_each = kept.rows / std::ssize(prompts_);
    const Index size = rows_each * kept.cols;
    for (Index i = 0; i < count; ++i) {
      if (prompts[i] == i) continue;
      tape.run(
          op::Copy{size, kept.storage.buffer + prompts[i] * size, kept.storage.buffer + i * size});
    }
    kept.rows = count * rows_each;
  }
  for (Index i = 0; i < count; ++i) prompts_[i] = prompts_[prompts[i]];
  prompts_.resize(count);
}

NetworkState NetworkState::branched(std::span<const Branch> branches) const {
  NetworkState state;
  state.parent_ = this;
  for (const auto [prompt, past, tokens] : branches) {
    state.prompts_.push_back(
        {past, state.cache_rows_, tokens, past > 0 ? first_cached_row(prompt) : 0});
    state.cache_rows_ += tokens;
  }
  return state;
}

// A branch copies its earlier rows only for the layers that it runs.
Var NetworkState::cache_of(Tape& tape, Index slot, Index cols) {
  if (parent_ == nullptr) {
    Matrix& cache = matrix(slot);
    if (!cache.is_cache) cache = empty_cache(tape, cols);
    return tape.leaf(cache.rows, cols, cache.storage.buffer);
  }
  const Var cache = tape.result(cache_rows_, cols);
  const Output earlier = parent_->matrices_[slot].storage.buffer;
  for (const Stretch& p : prompts_) {
    if (p.past == 0) continue;
    tape.run(
        op::Copy{p.past * cols, earlier + p.parent_row * cols, cache->value + p.first_row * cols});
  }
  return cache;
}

// A copy, so that `store` can reuse the memory.
Var StateSlot::load(Pass& pass) const {
  if (pass.state == nullptr) return nullptr;
  const NetworkState::Matrix& kept = pass.state->matrix(number_);
  if (kept.rows == 0) return nullptr;
  const Var x = pass.tape.result(kept.rows, kept.cols);
  pass.tape.run(op::Copy{x->size(), kept.storage.buffer, x->value});
  return x;
}

void StateSlot::store(Pass& pass, Var x) const {
  if (pass.state == nullptr) return;
  NetworkState::Matrix& kept = pass.state->matrix(number_);
  if (kept.storage.size < x->size())
    kept.storage = pass.tape.device().allocate(pass.tape.precision(), x->size());
  kept.rows = x->rows;
  kept.cols = x->cols;
  pass.tape.run(op::Copy{x->size(), x->value, kept.storage.buffer});
}

Var StateSlot::append(Pass& pass, Var x) const {
  if (pass.state == nullptr) return x;
  Tape& tape = pass.tape;
  const Var cache = pass.state->cache_of(tape, number_, x->cols);
  const auto runs = tape.array<EntryRun>(x->rows);
  for (Index i = 0; i < std::ssize(pass.rows); ++i) {
    const PromptRows& p = pass.rows[i];
    const Index first = pass.state->first_cached_row(i) + p.past;
    for (Index row = 0; row < p.count; ++row)
      runs[p.first + row] = {(first + row) * x->cols, (p.first + row) * x->cols, x->cols};
  }
  tape.run(op::EditRuns{.runs = tape.upload(runs), .source = x->value, .y = cache->value});
  return cache;
}

}  // namespace iclab

#include "analysis/risk/scored_prompts.h"

#include <algorithm>
#include <utility>

namespace iclab {

void ScoredPrompts::set_aside(Index most, Tune tune) {
  set_aside_.emplace(most);
  tune_ = std::move(tune);
}

void ScoredPrompts::add(const Prompts& block) {
  if (set_aside_) {
    if (!set_aside_->add(block)) tune();
    return;
  }
  const Index skipped = std::min(to_skip_, block.count());
  to_skip_ -= skipped;
  next_ += skipped;
  if (skipped < block.count()) regroup(block.slice(skipped, block.count() - skipped));
}

void ScoredPrompts::finish() {
  if (set_aside_) tune();
  if (!groups_) return;
  if (const auto rest = groups_->finish()) score(*rest);
}

void ScoredPrompts::tune() {
  const auto parts = std::exchange(set_aside_, std::nullopt)->divide();
  tune_(parts.tuning, parts.tuning_count);
  next_ = parts.tuning_count;
  to_skip_ = 0;
  for (const Prompts& block : parts.scored) regroup(block);
}

void ScoredPrompts::regroup(const Prompts& block) {
  if (!groups_) return score(block);
  for (const Prompts& group : groups_->add(block)) score(group);
}

void ScoredPrompts::score(const Prompts& block) {
  score_(block, next_);
  next_ += block.count();
}

}  // namespace iclab

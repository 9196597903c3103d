#include "analysis/risk/scored_prompts.h"

#include <numeric>

#include "core/error.h"

namespace iclab {

void ScoredPrompts::set_aside(Index most, Tune tune) {
  input_.emplace();
  most_set_aside_ = most;
  tune_ = std::move(tune);
}

void ScoredPrompts::add(const Prompts& block) {
  if (input_) return input_->add(block);
  std::vector<Index> places(block.count());
  std::iota(places.begin(), places.end(), std::exchange(next_, next_ + block.count()));
  regroup(block, places);
}

void ScoredPrompts::finish() {
  if (input_) divide(*input_);
  if (!groups_) return;
  if (const auto rest = groups_->finish()) score_group(*rest);
}

void ScoredPrompts::divide(WholeInput& input) {
  const Index count = std::min(most_set_aside_, input.count() / 5);
  if (count == 0) {
    throw UsageError(
        "{} prompts are too few to tune a baseline on some and score it on the rest; give its "
        "settings, as in ridge:lambda=0.1",
        input.count());
  }
  const std::vector<bool> sample =
      input.is_ordered() ? input.spread_sample(count) : std::vector<bool>();
  const auto tunes = [&](Index i) { return sample.empty() ? i < count : sample[i]; };
  if (tune_) {
    std::vector<Prompts> blocks;
    input.replay(tunes, [&](const Prompts& block, auto /*places*/) { blocks.push_back(block); });
    std::vector<Prompts> scored;
    const auto is_kept = [&](Index i) { return !tunes(i) && input.count() <= 5 * most_set_aside_; };
    input.replay(is_kept, [&](const Prompts& block, auto /*places*/) { scored.push_back(block); });
    tune_(blocks, scored);
  }
  input.replay(std::not_fn(tunes), std::bind_front(&ScoredPrompts::regroup, this));
}

void ScoredPrompts::regroup(const Prompts& block, std::span<const Index> places) {
  if (!groups_) return score_(block, places);
  waiting_places_.insert(waiting_places_.end(), places.begin(), places.end());
  for (const Prompts& group : groups_->add(block)) score_group(group);
}

void ScoredPrompts::score_group(const Prompts& group) {
  const auto end = waiting_places_.begin() + group.count();
  const std::vector<Index> places(waiting_places_.begin(), end);
  waiting_places_.erase(waiting_places_.begin(), end);
  score_(group, places);
}

}  // namespace iclab

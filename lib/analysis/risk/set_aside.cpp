#include "analysis/risk/set_aside.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace iclab {
namespace {

constexpr Index kPromptsPerTuningPrompt = 5;

}  // namespace

bool SetAside::add(const Prompts& block) {
  waiting_.push_back(block);
  count_ += block.count();
  return count_ < kPromptsPerTuningPrompt * most_;
}

SetAside::Parts SetAside::divide() {
  if (count_ < kPromptsPerTuningPrompt) {
    throw UsageError(
        "{} prompts are too few to tune a baseline on some and score it on the rest; give its "
        "settings, as in ridge:lambda=0.1",
        count_);
  }
  Parts parts{{}, {}, std::min(most_, count_ / kPromptsPerTuningPrompt)};
  Index wanted = parts.tuning_count;
  for (const Prompts& block : std::exchange(waiting_, {})) {
    const Index taken = std::min(wanted, block.count());
    wanted -= taken;
    if (taken > 0) parts.tuning.push_back(block.slice(0, taken));
    if (taken < block.count()) parts.scored.push_back(block.slice(taken, block.count() - taken));
  }
  return parts;
}

}  // namespace iclab

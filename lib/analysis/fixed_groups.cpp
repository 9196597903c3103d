#include "analysis/fixed_groups.h"

#include <algorithm>
#include <utility>

namespace iclab {

std::vector<Prompts> FixedGroups::add(const Prompts& block) {
  std::vector<Prompts> groups;
  if (!pending_.empty() && !pending_.front().is_like(block)) groups.push_back(*finish());
  for (Index first = 0; first < block.count();) {
    const Index taken = std::min(size_ - count_, block.count() - first);
    pending_.push_back(block.slice(first, taken));
    first += taken;
    count_ += taken;
    if (count_ == size_) groups.push_back(*finish());
  }
  return groups;
}

std::optional<Prompts> FixedGroups::finish() {
  if (pending_.empty()) return std::nullopt;
  count_ = 0;
  return Prompts::concatenate(std::exchange(pending_, {}));
}

}  // namespace iclab

#pragma once

#include <optional>
#include <vector>

#include "io/records/prompts.h"

namespace iclab {

// Cuts a stream into groups of one size. Prompts that cannot be joined also end a group.
class FixedGroups {
 public:
  explicit FixedGroups(Index size) : size_(size) {}
  std::vector<Prompts> add(const Prompts& block);
  std::optional<Prompts> finish();

 private:
  Index size_;
  Index count_ = 0;
  std::vector<Prompts> pending_;
};

}  // namespace iclab

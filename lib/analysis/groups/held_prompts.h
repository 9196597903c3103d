#pragma once

#include <functional>
#include <vector>

#include "io/files/spool.h"
#include "io/records/prompts.h"

namespace iclab {

// Prompts that are gone through more than once. Past a few megabytes they wait in a temporary
// file: prompts that come first must be kept in case models follow, and may be a long stream.
class HeldPrompts {
 public:
  // Refuses `count` prompts like these if the temporary folder cannot take them.
  static void require_room(const Prompts& block, Index count);
  void add(const Prompts& block);
  void replay(const std::function<void(const Prompts&)>& visit) const;

  // For readers that each go at their own pace. Null after the last block.
  struct Cursor {
    std::size_t in_memory = 0;
    long spilled = 0;
  };
  std::optional<Prompts> next(Cursor& cursor) const;

 private:
  std::vector<Prompts> in_memory_;
  Index bytes_ = 0;
  Spool spilled_;  // for each block a description, and then its tensors
};

}  // namespace iclab

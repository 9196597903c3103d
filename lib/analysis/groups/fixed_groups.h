#pragma once

#include <optional>
#include <vector>

#include "analysis/pairing.h"

namespace iclab {

// Cuts a stream into groups of one size. Prompts that cannot be joined also end a group.
class FixedGroups {
 public:
  enum class Lengths { same, padded };  // of token prompts in one group
  explicit FixedGroups(Index size, Lengths lengths = Lengths::same)
      : size_(size), pads_(lengths == Lengths::padded) {}

  std::vector<Prompts> add(const Prompts& block);
  std::optional<Prompts> finish();

 private:
  bool can_take(const Prompts& block) const;

  Index size_;
  bool pads_;
  Index count_ = 0;
  Index width_ = 0;
  std::vector<Prompts> pending_;
};

inline constexpr Index kGroupSize = 1024;

// Whether these prompts should be gathered into padded groups. Those of few-shot come one by one,
// as do lines of different lengths, and a large model would read all its weights for each.
bool needs_groups(const Model& model, const Prompts& first);

// Gives the measurement padded groups of kGroupSize.
std::unique_ptr<Measurement> in_groups(std::unique_ptr<Measurement> inner);

}  // namespace iclab

#pragma once

#include <compare>

#include "nn/network.h"

namespace iclab {

// In mixed training a pass may hold prompts of several shapes, which cannot go into lanes. "With
// patterns", a hook may ask for attention's scores, which must then be stored whole.
enum class Use { training, mixed_training, training_with_patterns, scoring, scoring_with_patterns };

struct PromptShape {
  Index length;
  Index examples;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied `!= 0` for a pointer
  auto operator<=>(const PromptShape&) const = default;
};

// Cuts prompts into passes as a device's policy says, and refuses those that a network cannot take.
class PassPlanner {
 public:
  PassPlanner(const Network& network, const Device& device);

  const BatchPolicy& policy() const { return policy_; }
  // How many prompts of this shape go through the network together.
  Index prompts_per_pass(PromptShape shape) const;
  // A batch is best cut at multiples of this many prompts, since half-empty lanes cost as much.
  Index prompts_per_unit(PromptShape shape) const;

  // Throws an error that names both sides if the network cannot take these prompts, or if so many
  // passes at once would not fit in memory.
  template <class T>
  void require_fit(const Prompts& block, const PromptViews<T>& prompts, Index passes,
                   Use use) const;
  // How many passes fit in memory at once.
  Index passes_that_fit(PromptShape shape, Index bytes_per_number, Use use) const;
  // Refuses what does not fit in the device's memory.
  void require_room(double bytes, std::string_view what, std::string_view remedy) const;
  // `bytes_per_number` counts all the passes that run at once.
  void require_pass_memory(PromptShape longest, Index bytes_per_number, Use use) const;

 private:
  Index stored_keys(const BlockSpec& block, const TokenLayout& layout, PromptShape shape,
                    Use use) const;
  double numbers_in_prompt(PromptShape shape, Use use) const;

  const Network& network_;
  const Device& device_;
  BatchPolicy policy_;
};

}  // namespace iclab

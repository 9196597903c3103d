#pragma once

#include <compare>

#include "io/records/prompt_views.h"
#include "nn/spec.h"

// Whether a network and prompts go together, and how they are cut into passes.
namespace iclab {

// In mixed training a pass may hold prompts of several shapes, which cannot go into lanes.
enum class Use { training, mixed_training, scoring };

struct PromptShape {
  Index length;
  Index examples;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the implied `!= 0` for a pointer
  auto operator<=>(const PromptShape&) const = default;
};

// `bytes_per_number` counts all the passes that run at once.
void require_pass_memory(const Spec& spec, PromptShape longest, Index bytes_per_number, Use use);

// Throws an error that names both sides if the network cannot take these prompts, or if one pass
// on each of `threads` would not fit in memory.
template <class T>
void require_fit(const Spec& spec, const Prompts& block, const PromptViews<T>& prompts,
                 Index threads, Use use);

// In training, where all threads share one pass.
inline constexpr Index kRowsPerLargePass = 1024;

// How many prompts of this shape go through the network together: enough rows for the matrix
// products to run well, and few enough for a layer to stay in the cache.
Index prompts_per_pass(const Spec& spec, Index length, Index examples);

}  // namespace iclab

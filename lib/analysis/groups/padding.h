#pragma once

#include <span>

#include "io/records/prompts.h"

namespace iclab {

// Token prompts in arrays of this width, with their `lengths`. No prompt may be longer.
Prompts padded(const Prompts& block, Index width);

// Whether the two are alike but for the lengths of their tokens.
bool can_join_padded(const Prompts& a, const Prompts& b);
Prompts join_padded(std::span<const Prompts> blocks);

}  // namespace iclab

#pragma once

#include "core/index.h"

namespace iclab {

// Tiny matrices are multiplied for this many prompts at once, with one prompt in each SIMD lane.
inline constexpr Index kLaneCount = 64;
// The matrix of a product in lanes that has plain numbers. A shared c is the sum over the lanes.
enum class Shared { none, a, b, c };

}  // namespace iclab

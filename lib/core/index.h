#pragma once

#include <cstdint>
#include <iterator>

namespace iclab {

using Index = std::int64_t;

// Seeds and counts stay below 2^53, so that tools which read JSON numbers as doubles keep them.
inline constexpr Index kMaxCount = (Index{1} << 53) - 1;

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace iclab

#include "math/random.h"

#include <algorithm>
#include <unordered_set>

#include "math/philox.h"

namespace iclab {

std::uint32_t Random::word() {
  if (used_ % 4 == 0) {
    words_ = philox(streams_.key, streams_.purpose, stream_, static_cast<std::uint32_t>(used_ / 4));
  }
  return words_[used_++ % 4];
}

// Lemire's method: the high half of word * bound, redrawn in the few cases that would bias it.
Index Random::below(Index bound) {
  const auto range = static_cast<std::uint32_t>(bound);
  for (;;) {
    const std::uint64_t product = std::uint64_t{word()} * range;
    const auto low = static_cast<std::uint32_t>(product);
    if (low >= range || low >= (0U - range) % range) return static_cast<Index>(product >> 32);
  }
}

// Floyd's sampling, whose cost does not depend on the bound.
void Random::draw_distinct(Index bound, std::span<Index> drawn) {
  constexpr Index kMostToSearch = 128;  // for more, a set is faster
  std::unordered_set<Index> taken;
  const bool uses_set = std::ssize(drawn) > kMostToSearch;
  for (Index i = 0; i < std::ssize(drawn); ++i) {
    const Index top = bound - std::ssize(drawn) + i;
    const Index candidate = below(top + 1);
    const bool is_taken =
        uses_set ? taken.contains(candidate) : std::ranges::count(drawn.first(i), candidate) > 0;
    drawn[i] = is_taken ? top : candidate;
    if (uses_set) taken.insert(drawn[i]);
  }
  shuffle(drawn);
}

}  // namespace iclab

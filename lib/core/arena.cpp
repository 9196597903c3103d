#include "core/arena.h"

namespace iclab {

void Arena::open_block(Index bytes) {
  constexpr Index kSmallestBlock = Index{1} << 20;
  if (next_block_ == blocks_.size()) blocks_.push_back({nullptr, 0});
  Block& block = blocks_[next_block_++];
  // A block that is too small is replaced, so that growing shapes leave nothing behind.
  // Later ones are larger, so that a large model's matrices do not each leave a gap.
  if (is_exact_ ? block.size != bytes : block.size < bytes) {
    const Index usual = kSmallestBlock << std::min<std::size_t>(next_block_ / 4, 6);
    const Index size = is_exact_ ? bytes : std::max(bytes, usual);
    block = {nullptr, 0};  // first, so that the two are never held at once
    block = {source_(size), size};
  }
  next_ = block.data.get();
  room_ = block.size;
}

void Arena::prefetch_lines(const void* data, Index bytes) {
  for (Index i = 0; i < bytes; i += kAlignment)
    __builtin_prefetch(static_cast<const std::byte*>(data) + i, 0, 2);  // into the L2 cache
}

}  // namespace iclab

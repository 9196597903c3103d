#include "autodiff/arena.h"

#include <algorithm>

#include "core/memory.h"

namespace iclab {

std::byte* Arena::allocate(Index bytes) {
  constexpr Index kSmallestBlock = Index{1} << 20;
  bytes = round_up(bytes, kAlignment);
  if (used_ > 0 && used_ + bytes > blocks_[block_].size) {
    ++block_;
    used_ = 0;
  }
  if (block_ == std::ssize(blocks_)) blocks_.push_back({nullptr, -1});
  // An unused block that is too small is replaced, so that growing shapes leave nothing behind.
  if (Block& block = blocks_[block_]; block.size < bytes) {
    block.size = std::max(bytes, kSmallestBlock);
    block.data = allocate_bytes(block.size);
  }
  used_ += bytes;
  return blocks_[block_].data.get() + used_ - bytes;
}

}  // namespace iclab

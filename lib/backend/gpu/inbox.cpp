#include "backend/gpu/inbox.h"

#include "core/memory.h"

namespace iclab::gpu {

void Inbox::add_block(Index bytes) {
  blocks_.push_back(
      {std::vector<std::byte>(bytes), queue_.allocate(Runtime::Memory::device, bytes)});
}

const void* Inbox::add(std::span<const std::byte> bytes) {
  constexpr Index kSmallestBlock = Index{1} << 16;
  const Index size = round_up(std::max<Index>(1, std::ssize(bytes)), kAlignment);
  const Index last_size = blocks_.empty() ? 0 : std::ssize(blocks_.back().host);
  if (blocks_.empty() || blocks_.back().used + size > last_size)
    add_block(std::max({size, 2 * last_size, kSmallestBlock}));
  Block& block = blocks_.back();
  const Index offset = std::exchange(block.used, block.used + size);
  std::ranges::copy(bytes, block.host.begin() + offset);
  queue_.add_upload(block.device.get(), offset, std::span(block.host).subspan(offset, size));
  return block.device.get() + offset;
}

const std::byte* Inbox::host_copy_of(const void* address) const {
  for (const Block& block : blocks_) {
    const auto offset = static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) -
                                           reinterpret_cast<std::uintptr_t>(block.device.get()));
    if (offset >= 0 && offset < block.used) return block.host.data() + offset;
  }
  throw std::logic_error("the rows of a scatter must be uploaded by the backend that runs it");
}

void Inbox::reset() {
  if (blocks_.empty() || !queue_.is_empty()) return;
  if (blocks_.size() > 1) {
    Index total = 0;
    for (const Block& block : blocks_) total += std::ssize(block.host);
    blocks_.clear();
    add_block(total);
  }
  blocks_.back().used = 0;
}

}  // namespace iclab::gpu

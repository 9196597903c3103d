#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "backend/emulated/fault.h"
#include "backend/gpu/simt.h"

namespace iclab::emulated {

// A GPU's memory. The host faults on its addresses, and a kernel on the page after an allocation.
class DeviceMemory {
 public:
  // With `poisons`, new memory holds NaNs.
  DeviceMemory(Index capacity, bool poisons) : room_(capacity), poisons_(poisons) {}

  void* allocate(Index bytes) {
    const Index page = sysconf(_SC_PAGESIZE);
    const Index used = round_up(bytes, 16);
    const Index open = round_up(used, page);
    if (used > room_) return nullptr;
    auto* const pages = static_cast<std::byte*>(
        mmap(nullptr, open + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (pages == MAP_FAILED) return nullptr;
    mprotect(pages + open, page, PROT_NONE);
    if (poisons_) std::memset(pages, 0xff, open);
    room_ -= used;
    void* const address = gpu::reachable(pages + open - used);
    mappings_[address] = {pages, open + page, used};
    return address;
  }

  void release(void* address) {
    const auto mapping = mappings_.extract(address);
    require(!mapping.empty(), "only an allocation can be released");
    munmap(mapping.mapped().pages, mapping.mapped().size);
    room_ += mapping.mapped().used;
  }

 private:
  struct Mapping {
    std::byte* pages;
    Index size, used;
  };

  Index room_;
  bool poisons_;
  std::map<void*, Mapping> mappings_;
};

}  // namespace iclab::emulated

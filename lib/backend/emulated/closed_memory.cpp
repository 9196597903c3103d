#include "backend/emulated/closed_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <new>

namespace iclab {
namespace {

struct ClosedRegions {
  std::mutex mutex;
  std::map<void*, Index> sizes;

  bool protect(int access) const {
    return std::ranges::all_of(sizes, [=](const auto& region) {
      return mprotect(region.first, region.second, access) == 0;
    });
  }
};

ClosedRegions& closed_regions() {
  static ClosedRegions regions;
  return regions;
}

}  // namespace

std::shared_ptr<std::byte> allocate_closed(Index bytes) {
  bytes = std::max<Index>(bytes, 1);
  void* const pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  {
    const std::lock_guard lock(closed_regions().mutex);
    closed_regions().sizes[pages] = bytes;
  }
  return {static_cast<std::byte*>(pages), [](std::byte* first) {
            const std::lock_guard lock(closed_regions().mutex);
            munmap(first, closed_regions().sizes.extract(first).mapped());
          }};
}

OpenedMemory::OpenedMemory() : lock_(closed_regions().mutex) {
  if (!closed_regions().protect(PROT_READ | PROT_WRITE)) throw std::bad_alloc();
}

OpenedMemory::~OpenedMemory() { closed_regions().protect(PROT_NONE); }

}  // namespace iclab

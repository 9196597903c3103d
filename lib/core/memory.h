#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <string_view>
#include <vector>

#include "core/index.h"

namespace iclab {

// A cache line, and the widest SIMD vector.
inline constexpr Index kAlignment = 64;

// Uninitialised, aligned bytes.
std::shared_ptr<std::byte> allocate_bytes(Index bytes);

// Asks for huge pages where there are many bytes, which spares a large model most TLB misses.
void* with_huge_pages(void* data, std::size_t bytes);

template <class T>
struct AlignedAllocator {
  using value_type = T;
  AlignedAllocator() = default;
  template <class U>
  AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}
  T* allocate(std::size_t count) {
    const std::size_t bytes = count * sizeof(T);
    return static_cast<T*>(
        with_huge_pages(::operator new (bytes, std::align_val_t{kAlignment}), bytes));
  }
  void deallocate(T* data, std::size_t /*count*/) {
    ::operator delete (data, std::align_val_t{kAlignment});
  }
  bool operator==(const AlignedAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

// The least of physical memory, the control group's limit and `ulimit -v`.
double memory_limit();

// Refuses what cannot fit, before it is allocated. Sizes are doubles so that none overflows.
void require_memory(double bytes, std::string_view what, std::string_view remedy);

}  // namespace iclab

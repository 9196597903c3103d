#pragma once

#include <span>
#include <vector>

#include "backend/gpu/runtime.h"

namespace iclab::gpu {

// Elements first .. end - 1 of an allocation.
struct Extent {
  const void* allocation = nullptr;
  Index first = 0;
  Index end = kMaxCount;
};

// A kernel that is recorded and not yet issued.
struct Launch {
  Kernel kernel;
  Precision precision;
  bool may_use_tf32;
  Stream stream = Stream::main;
  // All that it touches of this allocation. Of any other it may touch the whole.
  Extent target{};
  // Scratch memory has been handed out anew since the last launch, under other names.
  bool follows_rewind = false;
};

// Equal for two lists only if one's graph can stand for the other.
using Signature = std::vector<std::uint64_t>;
Signature signature_of(std::span<const Launch> launches);

// Gives the launches to their streams, with a wait wherever two streams touch the same memory and
// one writes. Afterwards the main stream is ordered after the others.
void issue(Runtime& runtime, std::span<const Launch> launches);

}  // namespace iclab::gpu

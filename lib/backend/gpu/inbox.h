#pragma once

#include "backend/gpu/queue.h"

namespace iclab::gpu {

// Where a backend's uploads arrive. They lie end to end, so that a step's cross in one copy, and at
// the same addresses in every step, so that a graph reads each step's own numbers.
class Inbox {
 public:
  explicit Inbox(Queue& queue) : queue_(queue) {}

  // Returns their address on the device.
  const void* add(std::span<const std::byte> bytes);
  // What `add` was given for that address.
  const std::byte* host_copy_of(const void* address) const;
  // Lets the space be used again, unless recorded work still needs it.
  void reset();

 private:
  struct Block {
    std::vector<std::byte> host;
    Queue::Memory device;  // released first, which sends whatever is left in `host`
    Index used = 0;
  };
  void add_block(Index bytes);

  Queue& queue_;
  std::list<Block> blocks_;
};

}  // namespace iclab::gpu

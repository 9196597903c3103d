#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "core/index.h"

namespace iclab {

// Pages that fault on any access, as a GPU's memory does for the host.
std::shared_ptr<std::byte> allocate_closed(Index bytes);

// While one lives, all such pages can be read and written. Other threads wait for their turn.
class OpenedMemory {
 public:
  OpenedMemory();
  ~OpenedMemory();
  OpenedMemory(const OpenedMemory&) = delete;
  OpenedMemory& operator=(const OpenedMemory&) = delete;

 private:
  std::lock_guard<std::mutex> lock_;
};

}  // namespace iclab

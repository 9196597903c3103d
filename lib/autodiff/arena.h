#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "core/index.h"

namespace iclab {

// Memory for one pass. It keeps its blocks across `reset`, so a training step allocates nothing.
class Arena {
 public:
  void reset() {
    block_ = 0;
    used_ = 0;
  }

  // Uninitialised and aligned.
  template <class U>
  std::span<U> array(Index count) {
    static_assert(std::is_trivially_destructible_v<U>);
    return {reinterpret_cast<U*>(allocate(count * Index{sizeof(U)})),
            static_cast<std::size_t>(count)};
  }

  template <class U>
  U* copy_of(const U& object) {
    return new (array<U>(1).data()) U(object);
  }

 private:
  struct Block {
    std::shared_ptr<std::byte> data;
    Index size;
  };
  std::byte* allocate(Index bytes);

  std::vector<Block> blocks_;
  Index block_ = 0;
  Index used_ = 0;
};

}  // namespace iclab

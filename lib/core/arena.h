#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/memory.h"

namespace iclab {

// Memory for one pass. It keeps its blocks across a rewind, so a training step allocates nothing.
class Arena {
 public:
  using Source = std::function<std::shared_ptr<std::byte>(Index bytes)>;
  // `exact` gives each array a block of its own size, so that a source can guard its end.
  enum class Blocks { shared, exact };

  Arena() = default;
  // For memory that the host cannot touch.
  Arena(Source source, Blocks blocks)
      : source_(std::move(source)), is_exact_(blocks == Blocks::exact), is_on_host_(false) {}

  // Rewinding to a mark frees everything that was allocated after it.
  struct Mark {
    std::size_t next_block;
    std::byte* next;
    Index room;
  };
  Mark mark() const { return {next_block_, next_, room_}; }
  void rewind(const Mark& mark) {
    next_block_ = mark.next_block;
    next_ = mark.next;
    room_ = mark.room;
  }

  // Uninitialised and aligned.
  // NOLINTBEGIN(bugprone-sizeof-expression): U may be a pointer
  template <class U>
  std::span<U> array(Index count) {
    static_assert(std::is_trivially_destructible_v<U>);
    return {reinterpret_cast<U*>(allocate(count * Index{sizeof(U)})),
            static_cast<std::size_t>(count)};
  }
  // NOLINTEND(bugprone-sizeof-expression)

  template <class U>
  U* copy_of(const U& object) {
    return new (array<U>(1).data()) U(object);
  }

  // Once a pass has outgrown the cache, as a deep model's does, asking for all of an array at once
  // is several times faster than missing its lines one by one.
  void prefetch(const void* data, Index bytes) const {
    constexpr Index kLargest = Index{512} << 10;  // a larger array would evict its own start
    if (next_block_ > 2 && bytes <= kLargest && is_on_host_) prefetch_lines(data, bytes);
  }

 private:
  struct Block {
    std::shared_ptr<std::byte> data;
    Index size;
  };
  std::byte* allocate(Index bytes) {
    bytes = round_up(std::max<Index>(bytes, 1), is_exact_ ? 1 : kAlignment);
    if (bytes > room_) open_block(bytes);
    room_ -= bytes;
    prefetch(next_, bytes);
    return std::exchange(next_, next_ + bytes);
  }
  void open_block(Index bytes);
  static void prefetch_lines(const void* data, Index bytes);

  Source source_ = allocate_bytes;
  bool is_exact_ = false;
  bool is_on_host_ = true;
  std::vector<Block> blocks_;
  std::size_t next_block_ = 0;
  std::byte* next_ = nullptr;
  Index room_ = 0;
};

}  // namespace iclab

#pragma once

#include <array>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "backend/gpu/launch.h"

namespace iclab::gpu {

// All the work of one GPU, in order. Launches and uploads are only recorded, until someone needs a
// result. A list of launches that has been seen before then goes out as one graph.
class Queue {
 public:
  using Memory = std::shared_ptr<std::byte>;

  explicit Queue(std::unique_ptr<Runtime> runtime);
  ~Queue();
  const Runtime::Properties& properties() const { return properties_; }

  // Releasing it waits for all work so far. It must not outlive the queue.
  Memory allocate(Runtime::Memory kind, Index bytes);
  // For weights and their gradients, as opposed to scratch memory.
  Memory allocate_lasting(Index bytes);
  bool is_lasting(const void* allocation);

  void add(const Launch& launch);
  // It is copied before all launches that are recorded with it. `from` must last until then.
  void add_upload(std::byte* allocation, Index offset, std::span<const std::byte> from);
  void note_rewind();
  bool is_empty();

  // Issues what is recorded, and then this copy.
  Runtime::Ticket start_copy(Runtime::Direction direction, void* to, const void* from, Index bytes);
  void wait(Runtime::Ticket ticket);

 private:
  struct Upload {
    std::byte* allocation;
    Index offset;
    std::span<const std::byte> from;
  };
  // The host fills one while the other may still be read.
  struct Staging {
    Memory pinned{};
    Index size = 0;
    std::optional<Runtime::Ticket> copied{};
  };
  struct Seen {
    Signature signature;
    Runtime::Graph graph = nullptr;
  };

  void submit();
  void send(const std::vector<Upload>& uploads);
  void run(const std::vector<Launch>& launches);
  void release(Runtime::Memory kind, std::byte* address, Index bytes) noexcept;

  std::unique_ptr<Runtime> runtime_;
  Runtime::Properties properties_;
  std::recursive_mutex mutex_;
  Index bytes_in_use_ = 0;
  std::set<const void*> lasting_;
  std::vector<Launch> launches_;
  std::vector<Upload> uploads_;
  bool was_rewound_ = false;
  std::list<Seen> seen_;  // the latest first
  std::array<Staging, 2> staging_;
  std::exception_ptr failure_;  // met while releasing memory, which cannot throw
};

}  // namespace iclab::gpu

#include "backend/gpu/queue.h"

#include <utility>

#include "core/error.h"
#include "core/text.h"

namespace iclab::gpu {

Queue::Queue(std::unique_ptr<Runtime> runtime)
    : runtime_(std::move(runtime)), properties_(runtime_->properties()) {}

Queue::~Queue() {
  staging_ = {};
  for (const Seen& seen : seen_) {
    if (seen.graph != nullptr) runtime_->destroy(seen.graph);
  }
}

Queue::Memory Queue::allocate(Runtime::Memory kind, Index bytes) {
  const std::lock_guard lock(mutex_);
  bytes = std::max<Index>(bytes, 1);
  auto* const address = static_cast<std::byte*>(runtime_->allocate(kind, bytes));
  if (address == nullptr && kind == Runtime::Memory::pinned) throw std::bad_alloc();
  if (address == nullptr) {
    throw RunError(
        "the GPU is out of memory: this run holds {} of its {}, and needs {} more; stop other "
        "programs on it, or use a smaller --batch or model",
        bytes_text(static_cast<double>(bytes_in_use_)),
        bytes_text(static_cast<double>(properties_.memory)),
        bytes_text(static_cast<double>(bytes)));
  }
  if (kind == Runtime::Memory::device) bytes_in_use_ += bytes;
  return {address, [this, kind, bytes](std::byte* first) { release(kind, first, bytes); }};
}

void Queue::release(Runtime::Memory kind, std::byte* address, Index bytes) noexcept {
  const std::lock_guard lock(mutex_);
  try {
    if (kind == Runtime::Memory::device) submit();
    runtime_->wait(runtime_->mark());
  } catch (const std::exception&) {
    failure_ = std::current_exception();
  }
  runtime_->release(kind, address);
  lasting_.erase(address);
  if (kind == Runtime::Memory::device) bytes_in_use_ -= bytes;
}

Queue::Memory Queue::allocate_lasting(Index bytes) {
  const std::lock_guard lock(mutex_);
  Memory memory = allocate(Runtime::Memory::device, bytes);
  lasting_.insert(memory.get());
  return memory;
}

bool Queue::is_lasting(const void* allocation) {
  const std::lock_guard lock(mutex_);
  return lasting_.contains(allocation);
}

void Queue::add(const Launch& launch) {
  const std::lock_guard lock(mutex_);
  if (std::visit([](const auto& kernel) { return kernel.count(); }, launch.kernel) == 0) return;
  const bool follows_rewind = std::exchange(was_rewound_, false) && !launches_.empty();
  launches_.emplace_back(launch).follows_rewind = follows_rewind;
}

void Queue::add_upload(std::byte* allocation, Index offset, std::span<const std::byte> from) {
  const std::lock_guard lock(mutex_);
  if (!uploads_.empty()) {
    Upload& last = uploads_.back();
    if (last.allocation == allocation && last.offset + std::ssize(last.from) == offset) {
      last.from = {last.from.data(), last.from.size() + from.size()};
      return;
    }
  }
  uploads_.push_back({allocation, offset, from});
}

void Queue::note_rewind() {
  const std::lock_guard lock(mutex_);
  was_rewound_ = true;
}

bool Queue::is_empty() {
  const std::lock_guard lock(mutex_);
  return launches_.empty() && uploads_.empty();
}

Runtime::Ticket Queue::start_copy(Runtime::Direction direction, void* to, const void* from,
                                  Index bytes) {
  const std::lock_guard lock(mutex_);
  submit();
  if (bytes > 0) runtime_->copy(direction, to, from, bytes);
  return runtime_->mark();
}

void Queue::wait(Runtime::Ticket ticket) {
  const std::lock_guard lock(mutex_);
  runtime_->wait(ticket);
}

void Queue::submit() {
  const std::vector<Upload> uploads = std::exchange(uploads_, {});
  const std::vector<Launch> launches = std::exchange(launches_, {});
  if (failure_) std::rethrow_exception(failure_);
  launches_.reserve(launches.size());
  if (!uploads.empty()) send(uploads);
  if (!launches.empty()) run(launches);
}

void Queue::send(const std::vector<Upload>& uploads) {
  std::swap(staging_[0], staging_[1]);
  Staging& staging = staging_[0];
  if (staging.copied) runtime_->wait(*staging.copied);
  Index bytes = 0;
  for (const Upload& upload : uploads) bytes += std::ssize(upload.from);
  if (staging.size < bytes) {
    const Index size = bytes + bytes / 2;  // with room, since ragged batches vary
    staging = {allocate(Runtime::Memory::pinned, size), size};
  }
  std::byte* next = staging.pinned.get();
  for (const Upload& upload : uploads) {
    std::ranges::copy(upload.from, next);
    runtime_->copy(Runtime::Direction::to_device, upload.allocation + upload.offset, next,
                   std::ssize(upload.from));
    next += upload.from.size();
  }
  staging.copied = runtime_->mark();
}

// The first time, a list is issued directly. That also lets the library make its plans, which it
// may not do during a capture. Ragged batches seldom repeat, and so are never captured.
void Queue::run(const std::vector<Launch>& launches) {
  constexpr std::size_t kListsKept = 8;
  Signature signature = signature_of(launches);
  const auto found = std::ranges::find(seen_, signature, &Seen::signature);
  if (found == seen_.end()) {
    seen_.push_front({std::move(signature)});
    if (seen_.size() > kListsKept) {
      if (seen_.back().graph != nullptr) runtime_->destroy(seen_.back().graph);
      seen_.pop_back();
    }
    return issue(*runtime_, launches);
  }
  seen_.splice(seen_.begin(), seen_, found);
  if (found->graph == nullptr) {
    runtime_->begin_capture();
    issue(*runtime_, launches);
    found->graph = runtime_->end_capture();
  }
  runtime_->replay(found->graph);
}

}  // namespace iclab::gpu

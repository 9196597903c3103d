#include "backend/gpu/gpu_device.h"

#include <deque>

#include "backend/gpu/recorder.h"

namespace iclab {
namespace {

using gpu::Queue;
using gpu::Runtime;

Arena scratch_arena(Queue& queue) {
  const auto source = [&queue](Index bytes) {
    return queue.allocate(Runtime::Memory::device, bytes);
  };
  return {source,
          queue.properties().guards_allocations ? Arena::Blocks::exact : Arena::Blocks::shared};
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(Queue& queue, Precision precision, Math math)
      : Backend(precision, scratch_arena(queue)), queue_(queue), inbox_(queue), math_(math) {}

  void run(const Operation& operation) override {
    gpu::record_any({.backend = *this, .queue = queue_, .inbox = inbox_, .math = math_}, operation);
  }

  Index numbers_saved_by(const op::Attend& o) const override {
    return gpu::is_fused(precision(), o) ? o.shape.score_rows() : Backend::numbers_saved_by(o);
  }

  void rewind(const Arena::Mark& mark) override {
    Backend::rewind(mark);
    queue_.note_rewind();
  }

  void reset() override {
    Backend::reset();
    inbox_.reset();
  }

  void request_totals(Buffer<const StepTotals> totals) override {
    if (spare_.empty()) spare_.push_back(queue_.allocate(Runtime::Memory::pinned, kTotalsBytes));
    const Runtime::Ticket ticket =
        queue_.start_copy(Runtime::Direction::to_host, spare_.back().get(),
                          address_of<const StepTotals>(totals), kTotalsBytes);
    requests_.push_back({std::move(spare_.back()), ticket});
    spare_.pop_back();
  }

  StepTotals receive_totals() override {
    queue_.wait(requests_.front().ticket);
    spare_.push_back(std::move(requests_.front().pinned));
    requests_.pop_front();
    return *reinterpret_cast<const StepTotals*>(spare_.back().get());
  }

 private:
  static constexpr Index kTotalsBytes = sizeof(StepTotals);
  struct Request {
    Queue::Memory pinned;
    Runtime::Ticket ticket;
  };

  const void* upload_bytes(std::span<const std::byte> host) override { return inbox_.add(host); }

  const void* download_bytes(const void* address, Index bytes) override {
    downloaded_.resize(bytes);
    queue_.wait(queue_.start_copy(Runtime::Direction::to_host, downloaded_.data(), address, bytes));
    return downloaded_.data();
  }

  Queue& queue_;
  gpu::Inbox inbox_;
  Math math_;
  AlignedVector<std::byte> downloaded_;
  std::deque<Request> requests_;
  std::vector<Queue::Memory> spare_;
};

class GpuDevice final : public Device {
 public:
  GpuDevice(std::unique_ptr<Runtime> runtime, Math math)
      : queue_(std::move(runtime)), math_(math) {}

  std::string name() const override { return queue_.properties().name; }
  Math math() const override { return math_; }
  bool host_runs_ahead() const override { return true; }

  std::unique_ptr<Backend> open(Precision precision, ThreadPool* /*helpers*/) override {
    return std::make_unique<GpuBackend>(queue_, precision, math_);
  }

  // A pass is as large as memory allows, up to a size that fills any GPU. It follows from the whole
  // memory and not from what is free, so that other programs cannot change a result.
  BatchPolicy policy_for(const Workload& /*workload*/) const override {
    constexpr Index kRows = 32768;
    return {.rows_per_pass = kRows, .own_memory = static_cast<double>(queue_.properties().memory)};
  }

 private:
  Memory allocate_bytes(Index bytes) override { return queue_.allocate_lasting(bytes); }

  Memory upload_bytes(const Tensor& tensor) override {
    Memory memory = queue_.allocate_lasting(tensor.byte_count());
    queue_.wait(queue_.start_copy(Runtime::Direction::to_device, memory.get(),
                                  tensor.bytes().data(), tensor.byte_count()));
    return memory;
  }

  Tensor download_bytes(DType dtype, Index count, const void* address) override {
    Tensor tensor(dtype, {count});
    queue_.wait(queue_.start_copy(Runtime::Direction::to_host, tensor.bytes().data(), address,
                                  tensor.byte_count()));
    return tensor;
  }

  Queue queue_;
  Math math_;
};

}  // namespace

std::unique_ptr<Device> make_gpu_device(std::unique_ptr<Runtime> runtime, Math math) {
  return std::make_unique<GpuDevice>(std::move(runtime), math);
}

}  // namespace iclab

#pragma once

#include <memory>
#include <span>
#include <string>

#include "backend/backend.h"
#include "core/thread_pool.h"

namespace iclab {

// How float32 matrices are multiplied: exactly, or with each factor rounded to 10 bits of mantissa.
enum class Math { fp32, tf32 };
inline std::vector<std::string> names_of(Math /*unused*/) { return {"fp32", "tf32"}; }

// What a device needs to know of a network in order to cut its batches.
struct Workload {
  Index weights = 0;
  Index width = 0;
  bool builds_tables = false;  // each pass first projects the whole vocabulary
};

// How threads share a training step. A pass is the prompts that go through the network together.
enum class Sharing {
  shards,     // each sums a gradient of its own, over a run of passes
  passes,     // each runs a pass, and then all sum the one gradient, each some of its rows
  operations  // all share each operation of one pass
};

// How a device wants a batch cut.
struct BatchPolicy {
  Index rows_per_pass = 1;
  Sharing sharing = Sharing::operations;
  Index rows_if_one_shard = 0;       // in a pass that threads share; 0 leaves it at rows_per_pass
  bool passes_take_threads = false;  // each thread scores passes of its own
  double own_memory = 0;             // in bytes; 0 where the device uses the host's

  // A power of two, so that the shards divide evenly among 2, 4, 8 or 16 threads.
  Index most_shards() const { return sharing == Sharing::shards ? 16 : 1; }
  // Whether the CPU's threads may share each operation, since a pass is slow to read its weights.
  bool is_for_large_model() const { return passes_take_threads && sharing == Sharing::operations; }
};

// Where weights live and operations run.
class Device {
 public:
  virtual ~Device() = default;
  virtual std::string name() const = 0;
  virtual Math math() const { return Math::fp32; }

  // With `helpers`, a CPU shares each large operation among those threads.
  virtual std::unique_ptr<Backend> open(Precision precision, ThreadPool* helpers = nullptr) = 0;
  virtual BatchPolicy policy_for(const Workload& workload) const = 0;
  // Whether tiny matrices run best with one prompt in each SIMD lane.
  virtual bool has_lanes() const { return false; }
  // Whether it multiplies by weights of 16 bits as they are; see operations/halves.h.
  virtual bool reads_halves() const { return false; }
  // Whether the host only queues operations, and runs ahead of them, as with a GPU. Then it pays to
  // make few operations, to repeat their shapes, and not to overwrite what they may still read.
  virtual bool host_runs_ahead() const { return false; }

  // Uninitialised.
  Storage<Real> allocate(Precision precision, Index count) {
    return storage_of<Real>(allocate_bytes(count * size_of(dtype_of(precision))), count);
  }
  // The CPU keeps the tensor's own bytes, so the caller must leave them alone from now on.
  Storage<Real> upload(const Tensor& numbers) {
    return storage_of<Real>(upload_bytes(numbers), numbers.size());
  }
  Storage<std::uint16_t> upload_halves(const Tensor& numbers) {
    return storage_of<std::uint16_t>(upload_bytes(numbers), numbers.size());
  }
  template <class U>
  Storage<U> upload(const std::vector<U>& items) {
    const Tensor bytes =
        Tensor::copy_of(DType::u8, {std::ssize(items) * Index{sizeof(U)}}, items.data());
    return storage_of<U>(upload_bytes(bytes), std::ssize(items));
  }
  // Waits for all operations. On the CPU the vector is a view, which later operations change.
  Tensor download(Precision precision, const Storage<Real>& numbers) {
    return download_bytes(dtype_of(precision), numbers.size, numbers.buffer.allocation_);
  }

 protected:
  using Memory = std::shared_ptr<std::byte>;
  virtual Memory allocate_bytes(Index bytes) = 0;
  virtual Memory upload_bytes(const Tensor& tensor) = 0;
  virtual Tensor download_bytes(DType dtype, Index count, const void* address) = 0;

 private:
  template <class U>
  static Storage<U> storage_of(const Memory& memory, Index count) {
    return {{memory.get(), 0}, count, memory};
  }
};

Device& cpu_device();
// A GPU's kernels, streams and graphs, run on the CPU. Only `make test` builds it.
Device& emulated_device(Math math = Math::fp32);

// Models run here unless their caller names another device. At first it is the CPU.
Device& default_device();
// By its name as --device takes it. An empty name stands for $ICLAB_DEVICE, or else the CPU.
void choose_default_device(const std::string& name, Math math);

}  // namespace iclab

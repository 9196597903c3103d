// The CPU's arithmetic under a GPU's rules: memory that the host cannot touch, uploads and
// downloads that really copy, and a batch in one large pass.
#include <cstring>

#include "backend/cpu/cpu.h"
#include "backend/device.h"
#include "backend/emulated/closed_memory.h"

namespace iclab {
namespace {

void copy_across(void* to, const void* from, Index bytes) {
  if (bytes == 0) return;
  const OpenedMemory opened;
  std::memcpy(to, from, bytes);
}

class EmulatedBackend final : public Backend {
 public:
  explicit EmulatedBackend(Precision precision) : Backend(precision, Arena(allocate_closed)) {}

  void run(const Operation& operation) override {
    const OpenedMemory opened;
    cpu::execute(precision(), scratch_, nullptr, operation);
  }

 private:
  const void* upload_bytes(std::span<const std::byte> host) override {
    void* const copy = scratch_.array<std::byte>(std::ssize(host)).data();
    copy_across(copy, host.data(), std::ssize(host));
    return copy;
  }

  const void* download_bytes(const void* address, Index bytes) override {
    downloaded_.resize(bytes);
    copy_across(downloaded_.data(), address, bytes);
    return downloaded_.data();
  }

  AlignedVector<std::byte> downloaded_;
};

class EmulatedDevice final : public Device {
 public:
  std::unique_ptr<Backend> open(Precision precision, ThreadPool* /*helpers*/) override {
    return std::make_unique<EmulatedBackend>(precision);
  }

  BatchPolicy policy_for(const Workload& /*workload*/) const override {
    constexpr Index kRows = 2048;
    return {.rows_per_pass = kRows, .rows_if_one_shard = kRows};
  }

 private:
  Memory allocate_bytes(Index bytes) override { return allocate_closed(bytes); }

  Memory upload_bytes(const Tensor& tensor) override {
    Memory memory = allocate_closed(tensor.byte_count());
    copy_across(memory.get(), tensor.bytes().data(), tensor.byte_count());
    return memory;
  }

  Tensor download_bytes(DType dtype, Index count, const void* address) override {
    Tensor tensor(dtype, {count});
    copy_across(tensor.bytes().data(), address, tensor.byte_count());
    return tensor;
  }
};

}  // namespace

Device& emulated_device() {
  static EmulatedDevice device;
  return device;
}

}  // namespace iclab

#include "backend/cpu/cpu.h"
#include "backend/device.h"

namespace iclab {
namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend(Precision precision, ThreadPool* helpers)
      : Backend(precision, Arena()), helpers_(helpers) {}

  void run(const Operation& operation) override {
    cpu::execute(precision(), scratch_, helpers_, operation);
  }
  void request_totals(Buffer<const StepTotals> totals) override {
    totals_ = *address_of<const StepTotals>(totals);
  }
  StepTotals receive_totals() override { return totals_; }

 private:
  const void* upload_bytes(std::span<const std::byte> host) override { return host.data(); }
  const void* download_bytes(const void* address, Index /*bytes*/) override { return address; }

  ThreadPool* helpers_;
  StepTotals totals_;
};

// Each shard costs a sweep over a whole gradient, which only a small model can afford. A large
// model's batch has too few passes for many threads.
Sharing sharing_for(Index weights) {
  constexpr Index kGradientNumbers = Index{12} << 20;
  if (weights > kGradientNumbers) return Sharing::operations;
  return 16 * weights > kGradientNumbers ? Sharing::passes : Sharing::shards;
}

class CpuDevice final : public Device {
 public:
  std::string name() const override { return "CPU"; }

  std::unique_ptr<Backend> open(Precision precision, ThreadPool* helpers) override {
    return std::make_unique<CpuBackend>(precision, helpers);
  }

  // 192 rows are enough for the products to run well, and few enough for a layer to stay in the
  // cache. More are better where each pass pays for tables, or for reading a wide model's weights.
  BatchPolicy policy_for(const Workload& workload) const override {
    return {.rows_per_pass = workload.builds_tables || workload.width >= 512 ? 512 : 192,
            .sharing = sharing_for(workload.weights),
            .rows_if_one_shard = 1024,
            .passes_take_threads = true};
  }
  bool has_lanes() const override { return true; }
  bool reads_halves() const override { return true; }

 private:
  Memory allocate_bytes(Index bytes) override { return iclab::allocate_bytes(bytes); }
  Memory upload_bytes(const Tensor& tensor) override {
    return {std::make_shared<Tensor>(tensor), tensor.bytes().data()};
  }
  Tensor download_bytes(DType dtype, Index count, const void* address) override {
    return Tensor::view_of(dtype, {count}, address);
  }
};

}  // namespace

Device& cpu_device() {
  static CpuDevice device;
  return device;
}

}  // namespace iclab

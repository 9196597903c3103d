// The plug-in of --device cuda.
#include <vector>

#include "backend/cuda/multiplier.h"

namespace iclab::cuda {
namespace {

using gpu::Stream;
using gpu::Unavailable;
constexpr int kBlockThreads = 128;

template <class Kernel, class Memory>
__global__ void __launch_bounds__(kBlockThreads)
    run_threads(const __grid_constant__ Kernel kernel, Index count) {
  const Index thread = Index{blockIdx.x} * kBlockThreads + threadIdx.x;
  if constexpr (gpu::WarpKernel<Kernel>) {
    if (thread / gpu::kWarp < count) kernel.run(Memory{}, thread / gpu::kWarp, thread % gpu::kWarp);
  } else {
    if (thread < count) kernel.run(Memory{}, thread);
  }
}

template <class Kernel, class Memory>
void launch_threads(cudaStream_t stream, const Kernel& kernel, Memory /*unused*/) {
  const Index threads = kernel.count() * (gpu::WarpKernel<Kernel> ? gpu::kWarp : 1);
  const auto blocks = static_cast<unsigned>(ceil_div(threads, kBlockThreads));
  cudaGetLastError();  // clears what an earlier call has reported already
  run_threads<Kernel, Memory><<<blocks, kBlockThreads, 0, stream>>>(kernel, kernel.count());
  check(cudaGetLastError());
}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

cudaDeviceProp properties_of(int number) {
  int driver = 0;
  int count = 0;
  check(cudaDriverGetVersion(&driver));
  if (driver == 0) throw Unavailable("no NVIDIA driver is installed; use --device cpu");
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw Unavailable("the NVIDIA driver is for CUDA " + version_text(driver) +
                      ", and this build needs " + version_text(CUDART_VERSION) +
                      "; update the driver, or build with an older nvcc");
  }
  if (status != cudaSuccess)
    throw Unavailable(std::string("no GPU can be used: ") + cudaGetErrorString(status));
  if (number >= count) {
    throw Unavailable("there is no GPU " + std::to_string(number) +
                      "; the last visible one is cuda:" + std::to_string(count - 1));
  }
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, number));
  if (properties.major < 8) {
    throw Unavailable(
        std::string(properties.name) +
        " is too old; a compute capability of 8.0 is needed, as in an A100 or RTX 3060");
  }
  return properties;
}

// It lasts as long as the process, which frees its streams and workspaces by ending.
class CudaRuntime final : public gpu::Runtime {
 public:
  explicit CudaRuntime(int number) : number_(number), properties_(properties_of(number)) {
    select();
    cublasLtHandle_t handle = nullptr;
    check(cublasLtCreate(&handle));
    for (cudaStream_t& stream : streams_) {
      void* workspace = nullptr;
      check(cudaMalloc(&workspace, Multiplier::kWorkspaceBytes));
      check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
      multipliers_.emplace_back(handle, stream, workspace);
    }
    check(cudaEventCreateWithFlags(&order_, cudaEventDisableTiming));
    for (cudaEvent_t& mark : marks_)
      check(cudaEventCreateWithFlags(&mark, cudaEventDisableTiming | cudaEventBlockingSync));
  }

  Properties properties() const override {
    return {properties_.name, static_cast<Index>(properties_.totalGlobalMem)};
  }

  void* allocate(Memory kind, Index bytes) override {
    select();
    void* address = nullptr;
    const cudaError_t status =
        kind == Memory::device ? cudaMalloc(&address, bytes) : cudaMallocHost(&address, bytes);
    if (status != cudaErrorMemoryAllocation) check(status);
    return status == cudaSuccess ? address : nullptr;
  }

  void release(Memory kind, void* address) noexcept override {
    cudaSetDevice(number_);
    kind == Memory::device ? cudaFree(address) : cudaFreeHost(address);
  }

  void copy(Direction direction, void* to, const void* from, Index bytes) override {
    const auto kind =
        direction == Direction::to_device ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    check(cudaMemcpyAsync(to, from, bytes, kind, selected(Stream::main)));
  }

  void launch(Stream stream, Precision precision, const gpu::Kernel& kernel) override {
    const cudaStream_t own = selected(stream);
    gpu::visit_kernel(kernel, precision,
                      [&](const auto& typed, auto memory) { launch_threads(own, typed, memory); });
  }

  bool multiply(Stream stream, const gpu::Gemm& gemm) override {
    select();
    return multipliers_[static_cast<int>(stream)].multiply(gemm);
  }

  // A wait is for what the event holds at that moment, so one event serves them all.
  void order(Stream first, Stream second) override {
    check(cudaEventRecord(order_, selected(first)));
    check(cudaStreamWaitEvent(selected(second), order_));
  }

  // An old ticket's event may have been recorded again. Waiting for it then only takes longer.
  Ticket mark() override {
    check(cudaEventRecord(marks_[++last_ticket_ % marks_.size()], selected(Stream::main)));
    return last_ticket_;
  }

  void wait(Ticket ticket) override {
    select();
    check(cudaEventSynchronize(marks_[ticket % marks_.size()]));
  }

  void begin_capture() override {
    check(cudaStreamBeginCapture(selected(Stream::main), cudaStreamCaptureModeThreadLocal));
  }

  Graph end_capture() override {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check(cudaStreamEndCapture(selected(Stream::main), &graph));
    const cudaError_t status = cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphDestroy(graph);
    check(status);
    return executable;
  }

  void replay(Graph graph) override {
    check(cudaGraphLaunch(static_cast<cudaGraphExec_t>(graph), selected(Stream::main)));
  }

  // One that is still running is freed when it ends.
  void destroy(Graph graph) noexcept override {
    cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(graph));
  }

 private:
  // Each host thread has a current device of its own.
  void select() const { check(cudaSetDevice(number_)); }
  cudaStream_t selected(Stream stream) const {
    select();
    return streams_[static_cast<int>(stream)];
  }

  int number_;
  cudaDeviceProp properties_;
  std::array<cudaStream_t, gpu::kStreams> streams_{};
  std::vector<Multiplier> multipliers_;
  cudaEvent_t order_ = nullptr;
  std::array<cudaEvent_t, 16> marks_{};
  Ticket last_ticket_ = 0;
};

}  // namespace
}  // namespace iclab::cuda

iclab::gpu::Runtime* iclab_open_runtime(int gpu_number) {
  return new iclab::cuda::CudaRuntime(gpu_number);
}

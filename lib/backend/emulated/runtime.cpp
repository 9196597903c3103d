// The plug-in of --device emulated. docs/gpu.md lists what it catches, and its variables.
#include <fstream>
#include <memory>
#include <string_view>
#include <vector>

#include "backend/emulated/gemm.h"
#include "backend/emulated/memory.h"
#include "backend/emulated/streams.h"
#include "backend/emulated/warps.h"

namespace iclab::emulated {
namespace {

using gpu::Stream;

std::string variable(const char* name, const char* otherwise) {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

// `guarded` gives each buffer pages of its own. `packed` lays them out as on a GPU, and so does
// `idle`, which runs nothing, so that the host's share can be timed.
enum class Mode { guarded, packed, idle };

Mode chosen_mode() {
  const std::string name = variable("ICLAB_EMULATED_MODE", "guarded");
  if (name == "guarded") return Mode::guarded;
  if (name == "packed") return Mode::packed;
  if (name == "idle") return Mode::idle;
  throw gpu::Unavailable("ICLAB_EMULATED_MODE must be guarded, packed or idle");
}

Index chosen_memory() {
  const Index megabytes = std::atoi(variable("ICLAB_EMULATED_MB", "16000").c_str());
  if (megabytes <= 0) throw gpu::Unavailable("ICLAB_EMULATED_MB must be a positive number");
  return megabytes * 1000000;
}

// A graph keeps the calls of its capture, with the arguments that they had then.
struct Capture {
  std::vector<std::function<void()>> calls;
  std::array<bool, gpu::kStreams> has_joined{true};
  std::array<bool, gpu::kStreams> is_ahead_of_main{};
};

class EmulatedRuntime final : public gpu::Runtime {
 public:
  Properties properties() const override {
    return {"emulated GPU", capacity_, mode_ == Mode::guarded};
  }

  void* allocate(Memory kind, Index bytes) override {
    outside_capture(kind == Memory::device ? "allocate" : "pin", bytes);
    return kind == Memory::device ? memory_.allocate(bytes)
                                  : std::aligned_alloc(256, round_up(bytes, 256));
  }

  void release(Memory kind, void* address) noexcept override {
    outside_capture("release", 0);
    require(streams_.is_idle(), "memory may not be released while work is waiting");
    kind == Memory::device ? memory_.release(address) : std::free(address);
  }

  void copy(Direction direction, void* to, const void* from, Index bytes) override {
    const bool is_upload = direction == Direction::to_device;
    outside_capture(is_upload ? "upload" : "download", bytes);
    if (mode_ == Mode::idle) {
      if (!is_upload) std::memset(to, 0, bytes);
      return;
    }
    streams_.add(Stream::main, [=] {
      std::memcpy(is_upload ? gpu::reachable(to) : to, is_upload ? from : gpu::reachable(from),
                  bytes);
    });
    if (!is_upload) streams_.change_turn();
  }

  void launch(Stream stream, Precision precision, const gpu::Kernel& kernel) override {
    add(stream, [=] { run_kernel(kernel, precision); });
  }

  bool multiply(Stream stream, const gpu::Gemm& gemm) override {
    if (!has_algorithm(gemm)) return false;
    add(stream, [=] { run_gemm(gemm); });
    return true;
  }

  void order(Stream first, Stream second) override {
    trace("order", static_cast<Index>(second));
    if (capture_) {
      require(capture_->has_joined[static_cast<int>(first)],
              "a capture may wait only for its own streams");
      capture_->has_joined[static_cast<int>(second)] = true;
      capture_->is_ahead_of_main[static_cast<int>(second == Stream::main ? first : second)] =
          second != Stream::main;
    }
    issue([=, this] { streams_.order(first, second); });
  }

  Ticket mark() override {
    streams_.add(Stream::main, [] {});
    outside_capture("mark", streams_.mark());
    return streams_.mark();
  }

  void wait(Ticket ticket) override {
    outside_capture("wait", ticket);
    streams_.wait(ticket);
  }

  void begin_capture() override {
    outside_capture("capture", 0);
    capture_ = std::make_unique<Capture>();
  }

  Graph end_capture() override {
    require(capture_ && capture_->is_ahead_of_main == decltype(capture_->is_ahead_of_main){},
            "the main stream must wait for the others before a capture ends");
    return capture_.release();
  }

  void replay(Graph graph) override {
    outside_capture("replay", 0);
    for (const auto& call : static_cast<Capture*>(graph)->calls) call();
  }

  void destroy(Graph graph) noexcept override { delete static_cast<Capture*>(graph); }

 private:
  void trace(std::string_view call, Index number) {
    if (trace_.is_open()) trace_ << call << ' ' << number << std::endl;
  }

  void outside_capture(std::string_view call, Index number) {
    require(!capture_, "a capture may hold only launches, and the order among them");
    trace(call, number);
  }

  void issue(std::function<void()> call) {
    if (mode_ == Mode::idle) return;
    capture_ ? capture_->calls.push_back(std::move(call)) : call();
  }

  void add(Stream stream, const Streams::Work& work) {
    trace("launch", static_cast<Index>(stream));
    if (capture_) {
      require(capture_->has_joined[static_cast<int>(stream)],
              "a stream must join a capture before it is used");
      capture_->is_ahead_of_main[static_cast<int>(stream)] = stream != Stream::main;
    }
    issue([=, this] { streams_.add(stream, work); });
  }

  Mode mode_ = chosen_mode();
  Index capacity_ = chosen_memory();
  DeviceMemory memory_{capacity_, mode_ != Mode::idle};
  Streams streams_;
  std::unique_ptr<Capture> capture_;
  std::ofstream trace_{variable("ICLAB_EMULATED_TRACE", "")};
};

}  // namespace
}  // namespace iclab::emulated

iclab::gpu::Runtime* iclab_open_runtime(int /*gpu_number*/) {
  return new iclab::emulated::EmulatedRuntime;
}

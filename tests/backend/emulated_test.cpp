// Faults that are planted in the engine's use of a GPU. The emulator must expose each.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <numeric>

#include "autodiff/attention_ops.h"
#include "backend/gpu/gpu_device.h"
#include "support/helpers.h"
#include "training/stepper.h"

namespace iclab::test {
namespace {

using gpu::Stream;

// Runs it in a child process.
bool dies_by(int signal, const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    std::signal(signal, SIG_DFL);
    close(STDERR_FILENO);
    work();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) && WTERMSIG(status) == signal;
}

TEST_CASE("the host faults on the emulated device's memory, and not on the CPU's") {
  const std::vector<double> numbers{1, 2};
  for (Device* device : {&cpu_device(), &emulated_device()}) {
    Tape tape(*device, Precision::f64);
    const Var uploaded = tape.constant(1, 2, numbers);
    const Var sum = add(tape, uploaded, uploaded);
    const Storage<Real> weights = device->upload(Tensor::of({2}, numbers));
    for (const Output buffer : {uploaded->value, sum->value, weights.buffer}) {
      double* const number = address_of<double>(buffer);
      const bool is_closed = device != &cpu_device();
      CHECK(dies_by(SIGSEGV, [&] { _exit(*number == 1 ? 0 : 1); }) == is_closed);
      CHECK(dies_by(SIGSEGV, [&] { *static_cast<volatile double*>(number) = 0; }) == is_closed);
    }
    CHECK(tape.download(sum) == std::vector<double>{2, 4});
  }
}

TEST_CASE("a kernel that overruns its buffer faults, and one that reads an unset buffer gets NaN") {
  Tape tape(emulated_device(), Precision::f64);
  const Var x = tape.result(2, 3);
  CHECK(std::isnan(tape.download(add(tape, x, x))[0]));
  for (const Index count : {6, 7}) {
    CHECK(dies_by(SIGSEGV, [&] {
            tape.run(op::Fill{count, 1, x->value});
            tape.download(x);
          }) == (count > 6));
  }
}

TEST_CASE("a capture may not allocate, wait, or leave a stream behind") {
  const auto runtime = open_runtime("emulated", 0);
  const auto aborts = [&](const std::function<void()>& work) {
    return dies_by(SIGABRT, [&] {
      runtime->begin_capture();
      work();
      runtime->end_capture();
    });
  };
  CHECK(aborts([&] { runtime->allocate(gpu::Runtime::Memory::device, 8); }));
  CHECK(aborts([&] { runtime->wait(0); }));
  CHECK(aborts([&] { runtime->launch(Stream::sums, Precision::f32, gpu::Fill{}); }));
  CHECK(aborts([&] { runtime->order(Stream::main, Stream::sums); }));
  CHECK_FALSE(aborts([&] {
    runtime->order(Stream::main, Stream::sums);
    runtime->order(Stream::sums, Stream::main);
  }));
}

// A GPU's NaN has all its bits set, and an x86's only the top ones.
TEST_CASE("attention on the tensor cores passes on either kind of NaN") {
  const std::vector<Segment> prompts{{0, 1, 0, 1}};
  const std::vector<std::int32_t> visible{1};
  for (const Math math : {Math::fp32, Math::tf32}) {
    for (const std::uint32_t bits : {0x7fffffffU, 0xffffffffU, 0xffc00000U}) {
      Tape tape(emulated_device(math), Precision::f32);
      std::vector<float> qkv(12, 1);
      qkv[8] = std::bit_cast<float>(bits);
      const Var z = attend_joined(
          tape, {.prompts = tape.upload(std::span(prompts)), .query_rows = 1, .score_width = 8},
          {4, 4, 1, tape.upload(std::span(visible)).items}, tape.constant(1, 12, qkv));
      CHECK(std::isnan(tape.download(z)[0]));
      CHECK(tape.download(z)[1] == 1);
    }
  }
}

// With dz = 1, the values' gradients add up to the sum of the pattern that the backward half
// rebuilds.
TEST_CASE("under TF32, the rows of a sharp pattern still sum to 1 in the backward half") {
  constexpr Index kKeys = 40, kSize = 32;
  const std::vector<Segment> prompts{{0, 1, 0, kKeys}};
  const std::vector<std::int32_t> visible{kKeys};
  Tape tape(emulated_device(Math::tf32), Precision::f32);
  for (int trial = 0; trial < 8; ++trial) {
    const std::vector<double> q = normals(kSize), k = normals(kKeys * kSize);
    const Watched v = watch(tape, tape.filled(kKeys, kSize, 1));
    const Var z = attend(
        tape, {.prompts = tape.upload(std::span(prompts)), .query_rows = 1, .score_width = kKeys},
        {kSize, kSize, 5.3, tape.upload(std::span(visible)).items}, tape.constant(1, kSize, q),
        tape.constant(kKeys, kSize, k), v.value);
    tape.backward(weighted_sum(tape, z, tape.filled(1, kSize, 1)));
    const std::vector<double> dv = tape.download(v.gradient);
    CHECK(std::abs(std::accumulate(dv.begin(), dv.end(), 0.0) / kSize - 1) < 5e-4);  // one rounding
    tape.reset();
  }
}

enum class Fault { none, no_wait_for_gradients, no_wait_for_activations, stale_rate };

// The emulator with one fault. It issues a graph's calls again itself, free of a capture's rules.
class FaultyRuntime final : public gpu::Runtime {
 public:
  explicit FaultyRuntime(Fault fault) : fault_(fault) {}

  Properties properties() const override { return real_->properties(); }
  void* allocate(Memory kind, Index bytes) override { return real_->allocate(kind, bytes); }
  void release(Memory kind, void* address) noexcept override {
    for (const Stream side : {Stream::products, Stream::sums}) real_->order(side, Stream::main);
    real_->wait(real_->mark());
    real_->release(kind, address);
  }
  // The rate is the last of a step's uploads. Once there is a graph, it stays behind.
  void copy(Direction direction, void* to, const void* from, Index bytes) override {
    if (fault_ == Fault::stale_rate && direction == Direction::to_device && !graphs_.empty())
      bytes -= round_up(sizeof(UpdateRule), kAlignment);
    real_->copy(direction, to, from, bytes);
  }
  void launch(Stream stream, Precision precision, const gpu::Kernel& kernel) override {
    issue([=, this] { real_->launch(stream, precision, kernel); });
  }
  bool multiply(Stream /*stream*/, const gpu::Gemm& /*gemm*/) override { return false; }
  void order(Stream first, Stream second) override {
    if (fault_ == Fault::no_wait_for_gradients && second == Stream::main) return;
    if (fault_ == Fault::no_wait_for_activations && first == Stream::main) return;
    issue([=, this] { real_->order(first, second); });
  }
  Ticket mark() override { return real_->mark(); }
  void wait(Ticket ticket) override { real_->wait(ticket); }
  void begin_capture() override { capture_ = &graphs_.emplace_back(); }
  Graph end_capture() override { return std::exchange(capture_, nullptr); }
  void replay(Graph graph) override {
    for (const auto& call : *static_cast<Calls*>(graph)) call();
  }
  void destroy(Graph /*graph*/) noexcept override {}

 private:
  using Calls = std::vector<std::function<void()>>;
  void issue(const std::function<void()>& call) {
    capture_ != nullptr ? capture_->push_back(call) : call();
  }

  Fault fault_;
  std::unique_ptr<Runtime> real_ = open_runtime("emulated", 0);
  std::deque<Calls> graphs_;
  Calls* capture_ = nullptr;
};

std::vector<double> losses_on(Device& device) {
  const Prompts block = draw_prompts("linear-regression:dim=3,examples=4", 2);
  const PromptViews<double> prompts(block);
  const Model model = random_model("gpt2:layers=1,width=4", block);
  const Network network(model.spec);
  TrainOptions options(preset_named("gpt2"));
  options.precision = Precision::f64;
  ThreadPool pool(1);
  Stepper stepper(network, options, model, pool, device);
  std::vector<double> losses;
  for (Index step = 1; step <= 8; ++step) {
    stepper.start(step, prompts.all());
    losses.push_back(stepper.finish().loss);
  }
  return losses;
}

TEST_CASE("a missing wait in either direction, or a stale rate, changes the losses") {
  const std::vector<double> expected = losses_on(cpu_device());
  for (const Fault fault : {Fault::none, Fault::no_wait_for_gradients,
                            Fault::no_wait_for_activations, Fault::stale_rate}) {
    CAPTURE(static_cast<int>(fault));
    const auto device = make_gpu_device(std::make_unique<FaultyRuntime>(fault), Math::fp32);
    CHECK((distance(losses_on(*device), expected) < 1e-9) == (fault == Fault::none));
  }
}

}  // namespace
}  // namespace iclab::test

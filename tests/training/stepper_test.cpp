#include "training/stepper.h"

#include "support/helpers.h"

namespace iclab::test {
namespace {

// The CPU, made to share any model's step in one way, with a prompt or two in each pass.
class SharingCpu : public Device {
 public:
  explicit SharingCpu(Sharing sharing) : sharing_(sharing) {}
  std::string name() const override { return "CPU"; }
  std::unique_ptr<Backend> open(Precision precision, ThreadPool* helpers) override {
    return cpu_device().open(precision, helpers);
  }
  BatchPolicy policy_for(const Workload& /*workload*/) const override {
    return {.rows_per_pass = 12, .sharing = sharing_, .passes_take_threads = true};
  }

 private:
  Memory allocate_bytes(Index bytes) override { return iclab::allocate_bytes(bytes); }
  Memory upload_bytes(const Tensor& tensor) override {
    return {std::make_shared<Tensor>(tensor), tensor.bytes().data()};
  }
  Tensor download_bytes(DType dtype, Index count, const void* address) override {
    return Tensor::view_of(dtype, {count}, address);
  }

  Sharing sharing_;
};

// The losses and gradient norms of two steps, and then the weights.
std::vector<double> after_steps(const Model& model, const Prompts& block, Sharing sharing,
                                Index threads) {
  const Network network(model.spec);
  TrainOptions options(preset_named("gpt2"));
  options.precision = Precision::f64;
  options.optimizer = Method::sgd;
  options.lr = 0.01;
  options.warmup = 0;
  options.batch = block.count();
  SharingCpu device(sharing);
  ThreadPool pool(threads);
  Stepper stepper(network, options, model, pool, device);
  const PromptViews<double> prompts(block);
  std::vector<double> numbers;
  for (Index step = 1; step <= 2; ++step) {
    stepper.start(step, prompts.all());
    const StepResult result = stepper.finish();
    numbers.insert(numbers.end(), {result.loss, result.gradient_norm});
  }
  const Tensor weights = network.parameters().flattened(stepper.weights(), Precision::f64);
  std::ranges::copy(weights.values<double>(), std::back_inserter(numbers));
  return numbers;
}

TEST_CASE("a gradient that is summed after its passes is the same, in bits for any threads") {
  std::vector<ModelCase> cases = model_cases();
  cases.push_back({"induction:alphabet=70,length=9", "llama:layers=2,width=32,mlp-width=60"});
  for (const ModelCase& c : cases) {
    CAPTURE(c.preset);
    const Prompts block = draw_prompts(c.task, 5);
    Model model = random_model(c.preset, block);
    if (&c == &cases.back()) {  // one weight then has products and gathers, in several parts
      model.spec.readout.kind = Readout::tied;
      model.spec.set_dropout(0.1);
      model.spec.loop_layers = 1;
      model = random_model(model.spec, "tied");
    }
    const auto summed = after_steps(model, block, Sharing::passes, 1);
    CHECK(distance(summed, after_steps(model, block, Sharing::shards, 1)) < 1e-12);
    CHECK(summed == after_steps(model, block, Sharing::passes, 3));
  }
}

}  // namespace
}  // namespace iclab::test

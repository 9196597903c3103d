#include "nn/hooks.h"

#include <map>

#include "agreement/model_cases.h"
#include "core/error.h"
#include "model/runner.h"
#include "support/helpers.h"
#include "support/network_run.h"

namespace iclab::test {
namespace {

// Keeps every activation, and doubles one.
class Recorder : public Hooks {
 public:
  explicit Recorder(std::string doubled = "") : doubled_(std::move(doubled)) {}
  bool wants(const HookPoint& /*point*/) const override { return true; }
  Var apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) override {
    const std::vector<double> numbers = tape.download(x);
    for (const Slab& slab : slabs) {
      for (Index r = 0; r < slab.rows; ++r)
        std::copy_n(numbers.begin() + slab.row_offset(r), slab.cols,
                    std::back_inserter(seen[point.name]));
    }
    return point.name == doubled_ ? scaled(tape, x, 2) : x;
  }
  std::map<std::string, std::vector<double>> seen;

 private:
  std::string doubled_;
};

std::vector<double> hooked(const Runner& runner, const Prompts& block, Hooks* hooks) {
  ThreadPool pool(1);
  Predictions predictions = runner.blank_predictions(block, Coverage::queries);
  runner.for_passes(block, pool, [&](Pass& pass, Index first) {
    pass.hooks = hooks;
    Runner::store(pass, runner.network().predict(pass, Coverage::queries), first, predictions);
  });
  return predictions.values;
}

TEST_CASE("hooked and unhooked runs agree, and an edit at any hook takes effect") {
  for (const ModelCase& c : model_cases()) {
    CAPTURE(c.preset);
    const Prompts block = draw_prompts(c.task, 19);
    const Runner runner(random_model(c.preset, block));
    const auto plain = hooked(runner, block, nullptr);
    Recorder watcher;
    CHECK(distance(hooked(runner, block, &watcher), plain) < 1e-12);
    for (const HookPoint& point : runner.network().hook_points()) {
      Recorder editor(point.name);
      CHECK_MESSAGE(distance(hooked(runner, block, &editor), plain) > 1e-9, point.name);
    }
  }
}

TEST_CASE("resid_mid = resid_pre + attn_out in every architecture") {
  for (const ModelCase& c : model_cases()) {
    CAPTURE(c.preset);
    const Prompts block = draw_prompts(c.task, 3);
    const Runner runner(random_model(c.preset, block));
    Recorder recorder;
    hooked(runner, block, &recorder);
    for (std::size_t layer = 0; layer < runner.network().blocks().size(); ++layer) {
      const auto seen = [&](const char* name) {
        return recorder.seen.at(fmt::format("blocks.{}.hook_{}", layer, name));
      };
      auto sum = seen("resid_pre");
      if (runner.network().spec().blocks[layer].mixer_residual.wiring == Wiring::no_skip)
        std::ranges::fill(sum, 0);
      std::ranges::transform(sum, seen("attn_out"), sum.begin(), std::plus());
      CHECK(sum == seen("resid_mid"));
    }
  }
}

TEST_CASE("a token with no key to see gets zeros from attention") {
  const Prompts block = draw_prompts("linear-regression:examples=0,queries=2", 1);
  Recorder recorder;
  hooked(Runner(random_model("linear:attention=softmax,width=8", block)), block, &recorder);
  CHECK(recorder.seen.at("blocks.0.attn.hook_z") == std::vector<double>(16));
}

TEST_CASE("the weights' gradients flow through a hook") {
  const Prompts block = draw_prompts("linear-regression:dim=2,examples=3", 2);
  const PromptViews<double> prompts(block);
  Model model = random_model("gpt2:layers=1,width=4", block);
  NetworkRun run(model);
  Recorder doubler("blocks.0.attn.hook_z");
  Pass pass = run.training_pass(prompts.all());
  pass.hooks = &doubler;
  run.tape.backward(run.network.loss(pass, 0.1));

  // Doubling z is doubling the output projection, whose own gradient is then half as large.
  for (double& weight : model.weights.at("blocks.0.attn.o.weight").values<double>()) weight *= 2;
  NetworkRun twin(model);
  twin.loss(prompts.all());
  std::vector<double> expected = twin.gradient();
  const auto& all = twin.network.parameters().all();
  const Parameter& output = *std::ranges::find(all, "blocks.0.attn.o.weight", &Parameter::name);
  for (double& slope : std::span(expected).subspan(output.offset, output.size())) slope *= 2;
  CHECK(distance(run.gradient(), expected) < 1e-12);
}

}  // namespace
}  // namespace iclab::test

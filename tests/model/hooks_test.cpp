#include "nn/hooks.h"

#include <map>

#include "core/error.h"
#include "model/cases.h"
#include "model/runner.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

// Keeps every activation, and doubles one.
class Recorder : public Hooks<double> {
 public:
  explicit Recorder(std::string doubled = "") : doubled_(std::move(doubled)) {}
  bool wants(const HookPoint& /*point*/) const override { return true; }
  void visit(const HookPoint& point, Index /*prompt*/, const Slab<double>& slab) override {
    for (Index r = 0; r < slab.rows; ++r) {
      for (double& value : slab.row(r))
        seen[point.name].push_back(value *= point.name == doubled_ ? 2 : 1);
    }
  }
  std::map<std::string, std::vector<double>> seen;

 private:
  std::string doubled_;
};

std::vector<double> predict(const Runner<double>& runner, const Prompts& block,
                            Hooks<double>* hooks) {
  ThreadPool pool(1);
  Predictions predictions = runner.blank_predictions(block, Coverage::queries);
  runner.for_passes(block, pool, [&](Pass<double>& pass, Index first) {
    pass.hooks = hooks;
    Runner<double>::store(pass, runner.network().predict(pass, Coverage::queries), first,
                          predictions);
  });
  return predictions.values;
}

TEST_CASE("hooked and unhooked runs agree, and an edit at any hook takes effect") {
  for (const Case& c : model_cases()) {
    CAPTURE(c.preset);
    const Prompts block = draw_prompts(c.task, 19);
    const Runner<double> runner(random_model(c.preset, block));
    const auto plain = predict(runner, block, nullptr);
    Recorder watcher;
    CHECK(distance(predict(runner, block, &watcher), plain) < 1e-12);
    for (const HookPoint& point : runner.network().hook_points()) {
      Recorder editor(point.name);
      CHECK_MESSAGE(distance(predict(runner, block, &editor), plain) > 1e-9, point.name);
    }
  }
}

TEST_CASE("resid_mid = resid_pre + attn_out in every architecture") {
  for (const Case& c : model_cases()) {
    CAPTURE(c.preset);
    const Prompts block = draw_prompts(c.task, 3);
    const Runner<double> runner(random_model(c.preset, block));
    Recorder recorder;
    predict(runner, block, &recorder);
    for (std::size_t layer = 0; layer < runner.network().blocks().size(); ++layer) {
      const auto seen = [&](const char* name) {
        return recorder.seen.at(fmt::format("blocks.{}.hook_{}", layer, name));
      };
      auto sum = seen("resid_pre");
      if (runner.network().spec().blocks[layer].attention.wiring == Wiring::no_skip)
        std::ranges::fill(sum, 0);
      std::ranges::transform(sum, seen("attn_out"), sum.begin(), std::plus());
      CHECK(sum == seen("resid_mid"));
    }
  }
}

TEST_CASE("a token with no key to see gets zeros from attention") {
  const Prompts block = draw_prompts("linear-regression:examples=0,queries=2", 1);
  Recorder recorder;
  predict(Runner<double>(random_model("linear:attention=softmax,width=8", block)), block,
          &recorder);
  CHECK(recorder.seen.at("blocks.0.attn.hook_z") == std::vector<double>(16));
}

}  // namespace
}  // namespace iclab::test

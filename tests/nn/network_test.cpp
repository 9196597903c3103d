#include "agreement/model_cases.h"
#include "math/mean.h"
#include "model/runner.h"
#include "model/spec_file.h"
#include "support/helpers.h"
#include "support/network_run.h"

namespace iclab::test {
namespace {

std::vector<double> predict(const Model& model, const Prompts& block) {
  ThreadPool pool(1);
  return make_model_predictor(model)->predict(block, model.spec.readout.loss_on, pool).values;
}

// Sets the entries of `name` from position `first` on.
Prompts overwritten(const Prompts& block, const std::string& name, Index first, Index end,
                    double value) {
  const Tensor tensor = block.at(name).converted(DType::f64);
  const Index each = tensor.size() / block.count() / block.positions();
  for (Index i = 0; i < tensor.size(); ++i) {
    const Index position = i / each % block.positions();
    if (position >= first && position < end) tensor.values<double>()[i] = value;
  }
  return with_tensor(block, name, tensor);
}

TEST_CASE("changing a query's label changes no prediction") {
  for (const ModelCase& c : model_cases()) {
    CAPTURE(c.preset);
    const Prompts block = draw_prompts(c.task, 5);
    const Model model = random_model(c.preset, block);
    const auto predictions = predict(model, block);
    if (block.has_tokens()) {
      CHECK(predict(model, overwritten(block, "targets", 0, 5, 1)) == predictions);
    } else {
      CHECK(predict(model, overwritten(block, "y", 4, 7, 1e6)) == predictions);
      CHECK(predict(model, overwritten(block, "y", 3, 4, 2)) != predictions);
    }
  }
}

TEST_CASE("a causal model sees nothing later, however large") {
  const Prompts block = draw_prompts("linear-regression:dim=3,examples=5", 1);
  for (const std::string attention : {"softmax", "linear", "relu"}) {
    Model model = random_model("gpt2:width=8,attention=" + attention, block);
    model.precision = Precision::f32;
    auto expected = predict(model, block);
    auto changed =
        predict(model, overwritten(overwritten(block, "x", 3, 6, 1e15), "y", 2, 6, -1e15));
    expected.resize(3);
    changed.resize(3);
    CHECK(changed == expected);
  }
}

TEST_CASE("a mixer that says it is causal sees no later token") {
  const Prompts block = draw_prompts("linear-regression:dim=3,examples=5", 2);
  for (const MixerEntry& mixer : mixer_table()) {
    CAPTURE(mixer.name);
    const Model model = random_model("gpt2:width=8,mixer=" + std::string(mixer.name), block);
    if (!model.spec.is_causal()) continue;
    const auto expected = predict(model, block);
    const auto changed =
        predict(model, overwritten(overwritten(block, "x", 3, 6, 9), "y", 2, 6, -9));
    for (const Index i : {0, 1, 2, 6, 7, 8}) CHECK(changed[i] == expected[i]);
  }
}

TEST_CASE("token-shift gives each token a map of the one before") {
  const Prompts block = parse_prompt(R"({"x":[[1],[2],[3],[4]],"y":[10,20,0,0],"queries":2})");
  Model model =
      random_model("linear:layers=1,width=1,norm=none,layout=interleaved,mixer=token-shift", block);
  for (auto& entry : model.weights) entry.second.values<double>()[0] = 1;
  model.weights["blocks.0.attn.o.weight"].values<double>()[0] = 2;
  CHECK(predict(model, block) == std::vector<double>{1, 2 + 2 * 10, 3 + 2 * 20, 4 + 2 * 20});
}

TEST_CASE("each of several queries is answered as if it were the only one") {
  const Prompts both =
      parse_prompt(R"({"x":[[1,2],[0,1],[3,1],[-1,2]],"y":[1,2,0,0],"queries":2})");
  const Prompts second = parse_prompt(R"({"x":[[1,2],[0,1],[-1,2]],"y":[1,2,0]})");
  Names presets{"gpt2:width=8,attention=linear"};
  for (const MixerEntry& mixer : mixer_table()) {
    for (const std::string preset : {"gpt2:width=8,mixer=", "linear:width=8,mixer="})
      presets.push_back(preset + std::string(mixer.name));
  }
  for (const std::string& preset : presets) {
    CAPTURE(preset);
    const Model model = random_model(preset, second);
    CHECK(predict(model, both).back() ==
          doctest::Approx(predict(model, second).back()).epsilon(1e-12));
  }
}

TEST_CASE("a mixer's settings are stored apart from its block's, and come back") {
  const Prompts block = draw_prompts("linear-regression:dim=3,examples=5", 1);
  const Value stored = to_value(random_model("gpt2:mixer=token-shift:bias=true", block).spec);
  const Value& mixer = stored.get("blocks").as_array()[0].get("token-shift");
  CHECK(mixer.get("settings") == Value::object({{"bias", true}}));
  CHECK(to_value(parse_spec(stored)) == stored);
}

TEST_CASE("the gradient of every network matches finite differences") {
  for (const ModelCase& c : model_cases()) {
    CAPTURE(c.preset);
    const Prompts block = draw_prompts(c.task, 2);
    const PromptViews<double> prompts(block);
    NetworkRun run(random_model(c.preset, block));
    run.loss(prompts.all());
    const std::vector<double> gradient = run.gradient();
    CHECK(distance(gradient, run.differences(prompts.all())) < 1e-6);
  }
}

// For lsa this also holds the chain, which takes the mixed pass, against the lanes.
TEST_CASE("prompts of different lengths in one pass add up to separate passes, on every device") {
  for (const ModelCase& c : model_cases()) {
    CAPTURE(c.preset);
    const Prompts block = draw_prompts(c.task, 4);
    const PromptViews<double> views(block);
    std::vector<Prompt<double>> prompts(views.all().begin(), views.all().end());
    for (const Index i : {0, 2}) {
      prompts[i].length -= 4 - i;
      prompts[i].examples -= block.has_tokens() ? 0 : 4 - i;  // down to none
    }
    const Model model = random_model(c.preset, block);
    NetworkRun run(model);
    double loss = 0;
    std::vector<double> gradient(run.flat.size());
    for (const auto& prompt : prompts) {
      loss += run.loss({&prompt, 1});
      std::ranges::transform(gradient, run.gradient(), gradient.begin(), std::plus());
    }
    for (Device* device : {&cpu_device(), &emulated_device()}) {
      NetworkRun together(model, *device);
      CHECK(std::abs(together.loss(prompts) - loss) < 1e-12);
      CHECK(distance(together.gradient(), gradient) < 1e-11);
    }
  }
}

TEST_CASE("embedding noise has its size, is fresh in each step, and is left out of scoring") {
  const Prompts block = draw_prompts("histogram:seed=0", 40);
  const PromptViews<double> prompts(block);
  const Model model = random_model("counting:embeddings=frozen,embedding-noise=0.75", block);
  NetworkRun run(model);
  const auto embedded = [&](std::optional<RandomKey> key, Index first = 0) {
    Pass pass = run.training_pass(prompts.all().subspan(first), key);
    return run.tape.download(run.network.encoder().forward(pass));
  };
  const auto clean = embedded({});
  const auto noisy = embedded(RandomKey{0, 1, 0});
  RunningMean square;
  for (std::size_t i = 0; i < clean.size(); ++i)
    square.add(32 * std::pow(1.25 * noisy[i] - clean[i], 2));
  CHECK(std::abs(square.mean() - 0.75 * 0.75) < 4 * square.standard_error());
  CHECK(embedded(RandomKey{0, 2, 0}) != noisy);
  CHECK(embedded(RandomKey{0, 1, 39}, 39) == std::vector(noisy.end() - 320, noisy.end()));
}

TEST_CASE("lsa gives the two-layer output worked by hand") {
  const Prompts block = parse_prompt(R"({"x":[[1,0],[1,1],[0,1],[0,0],[1,1]],"y":[1,0,1,1,0]})");
  Model model = random_model("lsa:layers=2,tie-layers=true", block);
  model.weights["blocks.0.attn.P"] = Tensor::of<double>({1, 3, 3}, {0, 0, 0, 0, 0, 0, 0.5, 0, 1});
  model.weights["blocks.0.attn.Q"] =
      Tensor::of<double>({1, 3, 3}, {-1, 0, 0, -0.5, -1, 0, 0, -0.5, 0});
  CHECK(Network(model.spec).fast_paths().lanes);
  CHECK(distance(predict(model, block), std::vector{-1.4970703125}) < 1e-14);
}

TEST_CASE("a model survives its record, and a spoiled record is refused") {
  const Prompts block = draw_prompts("linear-regression", 2);
  const Model model = random_model("gpt2:layers=1,width=4", block);
  const auto spoiled = [&](const std::string& words, const std::function<void(Record&)>& spoil) {
    Record record = to_record(model);
    spoil(record);
    check_refusal(words, [&] { parse_model(record); });
  };
  CHECK(predict(parse_model(to_record(model)), block) == predict(model, block));
  spoiled("format 2", [](Record& r) { r.fields.set("format", 2); });
  spoiled("embed.weight is missing", [](Record& r) { r.tensors.erase("embed.weight"); });
  spoiled("unknown tensor 'extra'", [](Record& r) { r.tensors["extra"] = Tensor(); });
  spoiled("is [1], but the architecture needs [4]",
          [](Record& r) { r.tensors["embed.bias"] = Tensor::of<double>({1}, {0}); });
  spoiled("holds a NaN",
          [](Record& r) { r.tensors["readout.bias"] = Tensor::of<double>({1}, {NAN}); });
  check_refusal("x [N, 3] with y [N, 1], but the model takes x [N, 5]",
                [&] { predict(model, draw_prompts("linear-regression:dim=3", 1)); });
  check_refusal("context of 42",
                [&] { predict(model, draw_prompts("linear-regression:examples=21", 1)); });
}

}  // namespace
}  // namespace iclab::test

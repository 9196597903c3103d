#include "model/edit/editing.h"
#include "model/runner.h"
#include "papers/dual_model/edits/negatives.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

std::vector<double> outputs_of(const Model& model, const Prompts& block) {
  ThreadPool pool(1);
  return make_model_predictor(model)->predict(block, model.spec.readout.loss_on, pool).values;
}

Model modified(const Model& model, const std::string& settings) {
  EditOptions options;
  Options::of(options).apply(parse_named_settings("edit:" + settings).settings, "edit-model");
  return edit_model(model, options);
}

TEST_CASE("a modification of strength zero is plain attention, and otherwise it is not") {
  const Prompts block = draw_prompts("linear-map:dim=3,examples=6,queries=2", 3);
  for (const char* preset :
       {"attention:layers=2", "gpt2:width=6", "linear:width=8,attention=softmax,mask=full"}) {
    const Model plain = random_model(preset, block);
    const auto expected = outputs_of(plain, block);
    for (const std::string settings :
         {"alpha=", "alpha-form=dual,alpha=", "alpha-form=self-undivided,alpha=",
          "negatives=0.4,beta=", "negatives=0.4,negatives-form=dual,beta=",
          "augment=both,augment-strength=", "uniform="}) {
      CAPTURE(settings);
      const auto outputs = [&](const char* strength) {
        Model model = modified(plain, settings + strength);
        for (auto& [name, tensor] : model.weights) {
          if (name.find("augment") != std::string::npos)
            tensor = Tensor::of(tensor.shape(), normals(tensor.size()));
        }
        return outputs_of(model, block);
      };
      CHECK(outputs("0") == expected);
      CHECK(distance(outputs("0.5"), expected) > 1e-4);
    }
    CHECK(outputs_of(modified(plain, "augment=both"), block) == expected);
    const Model with_values = random_model(preset + std::string(",augment=values"), block);
    CHECK(outputs_of(modified(with_values, "augment=keys"), block) ==
          outputs_of(with_values, block));
    CHECK(modified(modified(plain, "layers=0,alpha=0.3"), "layers=1,negatives=0.5")
              .options.get("modified-layers") == "0,1");
    const Model changed = modified(plain, "augment=keys,augment-form=serial,features=3,alpha=0.2");
    CHECK(outputs_of(modified(changed, "plain=true"), block) == expected);
  }
}

// All scores are equal, so the pattern is 1/5 and the negatives are the first two tokens.
TEST_CASE("ties among negative samples go to the lower index") {
  const Prompts block = parse_prompt(R"({"x":[[1],[1],[1],[1],[1]],"y":[1,2,4,8,0]})");
  Model model = random_model("attention:negatives=0.5,beta=0.5", block);
  model.weights["blocks.0.attn.q.weight"] = Tensor::zeros(DType::f64, {2, 2});
  model.weights["blocks.0.attn.v.weight"] = Tensor::of<double>({2, 2}, {1, 0, 0, 1});
  CHECK(outputs_of(model, block)[0] == doctest::Approx(3 - 0.5 * 1.5));
  // The examples' own negatives are the tokens 1, 0, 0 and 0.
  CHECK(outputs_of(modified(model, "negatives-form=dual"), block)[0] ==
        doctest::Approx(3 - 0.5 * (2 + 1 + 1 + 1) / 5));
  CHECK(negative_count(0.29, 100) == 29);
  CHECK(negative_count(0, 100) == 1);
}

TEST_CASE("random features neither overflow nor underflow in float32") {
  const Prompts block = draw_prompts("linear-map:dim=3,examples=6", 20);
  Model model = random_model("attention:features=16", block);
  for (const char* name : {"blocks.0.attn.q.weight", "blocks.0.attn.k.weight"}) {
    for (double& weight : model.weights[name].values<double>()) weight *= 300;
  }
  const auto exact = outputs_of(model, block);
  model.precision = Precision::f32;
  CHECK(distance(outputs_of(model, block), exact) < 1e-3);
  CHECK(std::ranges::count(exact, 0) == 0);
}

TEST_CASE("wholly uniform attention is that of a model without queries") {
  const Prompts block = draw_prompts("linear-map:dim=3,examples=6,queries=3", 3);
  for (const char* preset : {"attention", "gpt2:layers=1,width=6"}) {
    Model model = random_model(preset, block);
    const auto uniform = outputs_of(modified(model, "uniform=1"), block);
    for (auto& [name, tensor] : model.weights) {
      if (name.starts_with("blocks.0.attn.q.")) tensor = Tensor::zeros(DType::f64, tensor.shape());
    }
    CHECK(distance(uniform, outputs_of(model, block)) < 1e-12);
  }
}

TEST_CASE("a model is no longer described by the modifications of layers that were cut") {
  const Model plain = random_model("gpt2:layers=2,width=4", draw_prompts("linear-map", 1));
  const Model first = modified(plain, "layers=0,uniform=1");
  CHECK(first.options.has("uniform"));
  CHECK_FALSE(modified(first, "cut=1,dim=3").options.has("uniform"));
}

TEST_CASE("modifications that cannot work are refused") {
  const Prompts block = draw_prompts("linear-map", 1);
  const Model model = random_model("gpt2:width=4", block);
  check_refusal("divide the pattern by 1 - alpha", [&] { modified(model, "alpha=1"); });
  check_refusal("--negatives", [&] { modified(model, "negatives=1.5"); });
  check_refusal("--beta applies only with --negatives", [&] { modified(model, "beta=0.2"); });
  check_refusal("its attention is linear", [&] { random_model("linear:alpha=0.1", block); });
  check_refusal("its attention is relu",
                [&] { modified(modified(model, "features=4"), "attention=relu"); });
  check_refusal("share an augmentation",
                [&] { modified(modified(model, "augment=keys"), "prune=0.1"); });
  check_refusal("add --plain",
                [&] { modified(modified(model, "augment=keys"), "augment-form=serial"); });
}

}  // namespace
}  // namespace iclab::test

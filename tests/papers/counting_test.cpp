#include <algorithm>

#include "core/error.h"
#include "math/random.h"
#include "model/inspector.h"
#include "model/presets/preset.h"
#include "model/runner.h"
#include "papers/construction.h"
#include "papers/counting/token_vectors.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

Model counter(const std::string& settings) {
  return construct("counting", parse_named_settings("counting:" + settings).settings);
}

// On sequences of a few tokens each, so that every count occurs.
Index miscounts(const Model& model, Index alphabet, Index length, Random& random) {
  constexpr Index kPrompts = 40;
  std::vector<std::int64_t> tokens;
  for (Index i = 0; i < kPrompts; ++i) {
    const Index first = random.below(alphabet);
    for (Index t = 0; t < length; ++t)
      tokens.push_back((first + random.below(1 + i % 8)) % alphabet);
  }
  const Tensor tensor = Tensor::of({kPrompts, length}, tokens);
  const Prompts block(
      {Value::object({{"kind", "prompts"}}),
       {{"tokens", tensor}, {"targets", Tensor::zeros(DType::i64, tensor.shape())}}});
  ThreadPool pool(1);
  const Predictions logits = make_model_predictor(model)->predict(block, Coverage::all, pool);
  Index wrong = 0;
  for (Index i = 0; i < kPrompts * length; ++i) {
    const double* row = logits.at(i / length, i % length);
    const auto prompt = std::span(tokens).subspan(i / length * length, length);
    wrong += std::max_element(row, row + length + 1) - row == std::ranges::count(prompt, tokens[i])
                 ? 0
                 : 1;
  }
  return wrong;
}

TEST_CASE("a counting construction is either refused or right, at any size") {
  Random random(random_streams(0, Purpose::choices, 0));
  Index narrow = 0;
  for (Index trial = 0; trial < 320; ++trial) {
    const Index alphabet = 1 + random.below(12);
    const Index length = 1 + random.below(7);
    const Index width = trial % 4 == 0 ? alphabet + 2 : 1 + random.below(alphabet);
    const Index hidden = trial % 4 == 0 || random.below(2) == 0 ? alphabet + 1 : 1;
    const std::string settings = fmt::format(
        "alphabet={},length={},mixing={},softmax={},width={},mlp-width={}", alphabet, length,
        name_of(static_cast<Mixing>(random.below(3))), random.below(2) == 0, width, hidden);
    const std::string kappa = fmt::format(",kappa={}", std::exp(6 * random.uniform() - 3));
    INFO(settings, kappa);
    try {
      const Model model = counter(trial % 4 == 1 ? settings + kappa : settings);
      CHECK(miscounts(model, alphabet, length, random) == 0);
      narrow += width < alphabet ? 1 : 0;
    } catch (const UsageError&) {
      CHECK(trial % 4 != 0);
    }
  }
  CHECK(narrow > 30);
}

TEST_CASE("the counting constructions have the authors' printed values") {
  const auto attention_to_bos = [](const std::string& tokens) {
    const auto inspector = std::make_unique<Inspector>(counter("mixing=bos,softmax=true"));
    ThreadPool pool(1);
    const HookPoint point = block_hook(inspector->network(), 0, "attn.hook_pattern");
    const Prompts block = parse_prompt(fmt::format(R"({{"tokens":[{}],"label":1}})", tokens));
    return inspector->capture(block, {&point, 1}, pool)[0].values<double>()[11];
  };
  CHECK(std::abs(attention_to_bos("0,1,2,3,4,5,6,7,8,9") - 0.188291) < 1e-6);
  CHECK(std::abs(attention_to_bos("7,7,7,7,7,7,7,7,7,7") - 1.0 / 11) < 1e-12);
  const Model inventory = counter("softmax=true");
  CHECK(std::abs(inventory.weights.at("blocks.0.mlp.down.bias").values<double>()[2] + 0.318289) <
        1e-6);
}

TEST_CASE("token vectors have their known overlaps") {
  const auto overlaps = [](VectorKind kind, Index count, Index dim) {
    return make_vectors(kind, count, dim, [](const Overlaps&) { return true; }).overlaps();
  };
  const auto range = [&](VectorKind kind, Index dim) {
    return std::vector{overlaps(kind, 32, dim).least, overlaps(kind, 32, dim).most};
  };
  CHECK(distance(range(VectorKind::simplices, 29), std::vector{-1.0 / 9, 0.0}) < 1e-12);
  CHECK(distance(range(VectorKind::hadamard, 16), std::vector{-0.25, 0.25}) < 1e-12);
  CHECK(distance(range(VectorKind::binary, 6), std::vector{0.0, std::sqrt(0.8)}) < 1e-12);
  // The six diagonals of an icosahedron meet the Welch bound.
  CHECK(welch_bound(6, 3) == doctest::Approx(1 / std::sqrt(5.0)));
  CHECK(overlaps(VectorKind::search, 6, 3).coherence() == doctest::Approx(1 / std::sqrt(5.0)));
}

}  // namespace
}  // namespace iclab::test

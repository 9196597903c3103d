#include "model/import/family.h"
#include "nn/initialise.h"
#include "nn/network.h"
#include "support/helpers.h"

// The parts that only imported models have. tests/parity holds them against transformers.
namespace iclab::test {
namespace {

Spec bert_of(Index width, Index hidden) {
  Spec spec = bert_family().spec_of({Value::object({{"vocab_size", 7},
                                                    {"hidden_size", width},
                                                    {"intermediate_size", hidden},
                                                    {"num_hidden_layers", 2},
                                                    {"num_attention_heads", 2},
                                                    {"max_position_embeddings", 40}})});
  set_classifier(spec.readout, 3, true);
  spec.readout.pooler = true;
  spec.init = Init::torch;
  return spec;
}

Spec tied_gpt2() {
  return gpt2_family().spec_of({Value::object(
      {{"vocab_size", 7}, {"n_embd", 4}, {"n_layer", 2}, {"n_head", 2}, {"n_positions", 6}})});
}

Prompts labelled_pairs(Index count, Index longest) {
  std::vector<std::int32_t> tokens, types, lengths, labels;
  for (Index i = 0; i < count; ++i) {
    for (Index t = 0; t < longest; ++t) {
      tokens.push_back(static_cast<std::int32_t>((3 * i + t * t) % 7));
      types.push_back(t > i % 3 ? 1 : 0);
    }
    lengths.push_back(static_cast<std::int32_t>(longest - i % 4));
    labels.push_back(static_cast<std::int32_t>(i % 3));
  }
  return Prompts({.tensors = {{"tokens", Tensor::of({count, longest}, tokens)},
                              {"token_types", Tensor::of({count, longest}, types)},
                              {"lengths", Tensor::of({count}, lengths)},
                              {"label", Tensor::of({count}, labels)}}});
}

struct TrainingPass {
  TrainingPass(const Spec& spec, const Prompts& block)
      : network(spec),
        prompts(block),
        weights(network.parameters().to_buffer<double>(initial_weights(spec, 0, 1, DType::f64))),
        gradient(weights.size()) {}

  // Adds to the gradient.
  double loss(std::optional<RandomKey> key, Index count) {
    tape.reset();
    Pass<double> pass{tape, network.parameters(), weights.data(),
                      prompts.all().subspan(key ? key->first_prompt : 0, count), gradient.data()};
    pass.random = key;
    const Var<double> result = network.loss(pass, 1.0);
    tape.backward(result);
    return *result->value;
  }

  Network network;
  PromptViews<double> prompts;
  AlignedVector<double> weights, gradient;
  Tape<double> tape;
};

TEST_CASE("with dropout, the gradients of BERT and of a tied GPT-2 match finite differences") {
  for (const Spec& spec : {bert_of(4, 6), tied_gpt2()}) {
    TrainingPass run(spec, labelled_pairs(3, 6));
    const RandomKey key{1, 2, 0};
    run.loss(key, 3);
    const auto gradient = run.gradient;
    std::vector<double> differences;
    for (double& weight : run.weights) {
      const double centre = std::exchange(weight, weight + 1e-6);
      const double above = run.loss(key, 3);
      weight = centre - 1e-6;
      differences.push_back((above - run.loss(key, 3)) / 2e-6);
      weight = centre;
    }
    CHECK(distance(gradient, differences) < 1e-6);
  }
}

TEST_CASE("dropout depends on the seed, the step and the prompt, and not on the pass") {
  Spec spec = bert_of(4, 6);
  TrainingPass run(spec, labelled_pairs(4, 12));
  const double whole = run.loss(RandomKey{1, 2, 0}, 4);
  CHECK(run.loss(RandomKey{1, 2, 0}, 3) + run.loss(RandomKey{1, 2, 3}, 1) ==
        doctest::Approx(whole).epsilon(1e-12));
  CHECK(run.loss(RandomKey{0, 2, 0}, 4) != whole);
  CHECK(run.loss(RandomKey{1, 3, 0}, 4) != whole);
  spec.set_dropout(0);
  CHECK(run.loss({}, 4) == TrainingPass(spec, labelled_pairs(4, 12)).loss(RandomKey{1, 2, 0}, 4));
}

TEST_CASE("threads that share each operation give the bits of one thread") {
  const auto gradient_on = [](Index threads) {
    ThreadPool pool(threads);
    TrainingPass run(bert_of(64, 800), labelled_pairs(58, 40));
    if (threads > 1) run.tape.share_with(pool);
    run.loss(RandomKey{1, 2, 0}, 58);
    return run.gradient;
  };
  const auto alone = gradient_on(1);
  CHECK((gradient_on(2) == alone));
  CHECK((gradient_on(3) == alone));
}

}  // namespace
}  // namespace iclab::test

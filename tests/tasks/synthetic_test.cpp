#include <numeric>
#include <set>

#include "tasks/check_mean.h"
#include "tasks/source.h"

namespace iclab::test {
namespace {

TEST_CASE("a prompt depends on its number, and not on the block that holds it") {
  for (const std::string task :
       {"linear-regression:noise=1,zeta=1", "sparse-regression:prior=sign", "histogram:length=7",
        "lookup:length=7", "sorting:length=7", "representation:dim=3,features=5,mixture=2",
        "dynamics:dim=3,features=5,mixture=2", "markov-chains:length=3,states=3,dirichlet=0.5",
        "markov-tokens:length=6", "linear-classification:pool=3",
        "quadratic-regression:shift=skewed,noise=1", "relu-regression:shift=quadrants,hidden=7",
        "decision-tree:shift=overlap,queries=2", "sparse-regression:shift=orthogonal,pool=5",
        "linear-regression:shift=subspace", "trigonometric-map:examples=3"}) {
    CAPTURE(task);
    const Prompts all = draw_prompts(task, 40);
    CHECK(draw_prompts(task + ",first=13", 5).record().tensors ==
          all.slice(13, 5).record().tensors);
    const char* inputs = all.has_tokens() ? "tokens" : "x";
    CHECK(draw_prompts(task + ",seed=1", 40).at(inputs) != all.at(inputs));
    CHECK(draw_prompts(task + ",split=test", 40).at(inputs) != all.at(inputs));
  }
}

TEST_CASE("histogram counts have the published distribution") {
  constexpr Index kLength = 10;
  const PromptViews<double> prompts(draw_prompts("histogram:alphabet=32,length=10", 20000));
  std::vector<RunningMean> first_counts(kLength + 1);
  std::vector<RunningMean> last_counts(kLength + 1);
  std::vector<RunningMean> first_tokens(32);
  RunningMean distinct;
  Index wrong_targets = 0;
  for (const auto& prompt : prompts.all()) {
    const std::span tokens(prompt.tokens, kLength);
    for (Index t = 0; t < kLength; ++t)
      wrong_targets +=
          prompt.y[t] == static_cast<double>(std::ranges::count(tokens, tokens[t])) ? 0 : 1;
    for (int k = 0; k <= kLength; ++k) {
      first_counts[k].add(prompt.y[0] == k ? 1 : 0);
      last_counts[k].add(prompt.y[kLength - 1] == k ? 1 : 0);
    }
    for (int token = 0; token < 32; ++token) first_tokens[token].add(tokens[0] == token ? 1 : 0);
    distinct.add(static_cast<double>(std::set(tokens.begin(), tokens.end()).size()));
  }
  CHECK(wrong_targets == 0);
  const std::vector<double> expected{0, 0.2, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0};
  for (Index k = 0; k <= kLength; ++k) {
    check_mean(first_counts[k], expected[k]);
    check_mean(last_counts[k], expected[k]);
  }
  for (const auto& share : first_tokens) check_mean(share, 1.0 / 32);
  check_mean(distinct, 3.828968);  // 1 + (1 + 1/2 + .. + 1/9)
  check_refusal("less than --length", [] { draw_prompts("histogram:alphabet=4", 1); });
}

TEST_CASE("causal counts, look-up and sorting follow their definitions") {
  const auto for_positions = [](const std::string& task, const auto& expected) {
    const PromptViews<double> prompts(draw_prompts(task + ",alphabet=9,length=7", 200));
    std::set<int> seen;
    Index wrong = 0;
    for (const auto& prompt : prompts.all()) {
      const std::vector tokens(prompt.tokens, prompt.tokens + 7);
      seen.insert(tokens.begin(), tokens.end());
      for (Index t = 0; t < 7; ++t)
        wrong +=
            (prompt.weight_at(t) > 0 ? prompt.y[t] : -1) == static_cast<double>(expected(tokens, t))
                ? 0
                : 1;
    }
    CHECK(wrong == 0);
    return seen.size();
  };
  CHECK(for_positions("histogram:causal=true", [](const auto& x, Index t) {
          return std::count(x.begin(), x.begin() + t + 1, x[t]);
        }) == 9);
  CHECK(for_positions("sorting:seed=0", [](auto x, Index t) {
          std::ranges::sort(x);
          return x[t];
        }) == 9);
  CHECK(for_positions("lookup:seed=0", [](const auto& x, Index t) {
          return t < 3 ? -1 : x.at(x[t] - 27) - 9 * (x[t] - 27);
        }) == 3 * 9 + 3);
  check_refusal("at least 2", [] { draw_prompts("lookup:length=1", 1); });
}

TEST_CASE("sparse regression has the stated covariance, support and noise") {
  const Prompts block = draw_prompts(
      "sparse-regression:dim=4,sparsity=2,prior=sign,examples=0,noise=0.5,zeta=0.4", 20000);
  const PromptViews<double> prompts(block);
  RunningMean variance;
  RunningMean covariance;
  RunningMean noise;
  RunningMean in_support;
  double worst = 0;
  for (Index i = 0; i < prompts.size(); ++i) {
    const auto& p = prompts[i];
    const auto w = block.at("w").values<float>().subspan(4 * i, 4);
    variance.add(p.x[0] * p.x[0]);
    covariance.add(p.x[0] * p.x[3]);
    noise.add(std::pow(p.y[0] - p.y_clean[0], 2));
    in_support.add(w[3] != 0 ? 1 : 0);
    worst =
        std::max({worst, std::abs(std::inner_product(w.begin(), w.end(), p.x, 0.0) - p.y_clean[0]),
                  std::abs(std::inner_product(w.begin(), w.end(), w.begin(), 0.0) - 1)});
  }
  check_mean(variance, 1.4);
  check_mean(covariance, 0.4);
  check_mean(noise, 0.25);
  check_mean(in_support, 0.5);
  CHECK(worst < 1e-6);
}

// A posterior mean's error is uncorrelated with anything that was seen, such as the mean itself.
TEST_CASE("the bayes rules are conditional means") {
  ThreadPool pool(2);
  for (const std::string task :
       {"linear-regression:noise=0.7", "sparse-regression:sparsity=2,noise=0.7",
        "sparse-regression:sparsity=2,noise=0.7,prior=sign",
        "sparse-regression:sparsity=2,noise=0"}) {
    CAPTURE(task);
    const Prompts block = draw_prompts(task + ",dim=4,examples=2,zeta=0.3", 8000);
    const auto predictions =
        PromptSource::stored(block.task()).task().bayes()->predict(block, Coverage::queries, pool);
    const PromptViews<double> prompts(block);
    RunningMean product;
    RunningMean size;
    for (Index i = 0; i < prompts.size(); ++i) {
      product.add((prompts[i].y_clean[2] - predictions.values[i]) * predictions.values[i]);
      size.add(std::pow(predictions.values[i], 2));
    }
    check_mean(product, 0);
    CHECK(size.mean() > 0.3);
  }
}

TEST_CASE("a bayes rule refuses prompts that do not have the shape of its task") {
  ThreadPool pool(1);
  const auto refused = [&](const std::string& words, const std::string& task, const char* json) {
    const auto [name, settings] = parse_named_settings(task);
    const auto bayes = PromptSource(name, settings).task().bayes();
    check_refusal(words, [&] { bayes->predict(parse_prompt(json), Coverage::all, pool); });
  };
  const char* vectors = R"({"x":[[1,0],[0,1]],"y":[1,0]})";
  refused("have 2 inputs, but their task has weights on 16", "sparse-regression", vectors);
  for (const char* task : {"relu-regression:pool=4", "representation:dim=5"})
    refused("has x [N, 2] with y [N, 1], but its task has x [N, 5]", task, vectors);
  for (const char* task : {"sorting", "markov-tokens"})
    refused("but its task has tokens", task, vectors);
  refused("has tokens, but", "linear-regression:pool=4", R"({"tokens":[1,2],"targets":[1,2]})");
  refused("with y [N, 2], but", "linear-regression:pool=4,dim=1", R"({"x":[[1]],"y":[[1,0]]})");
}

}  // namespace
}  // namespace iclab::test

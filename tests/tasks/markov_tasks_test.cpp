#include "analysis/risk/metrics.h"
#include "core/error.h"
#include "tasks/check_mean.h"
#include "tasks/source.h"

namespace iclab::test {
namespace {

TEST_CASE("the rows of a kernel are independent Dirichlet draws") {
  for (const double alpha : {1e-6, 0.3, 1.0, 2.5, 1e6}) {
    CAPTURE(alpha);
    const Prompts block =
        draw_prompts(fmt::format("markov-tokens:length=2,states=3,dirichlet={}", alpha), 4000);
    RunningMean variance;
    RunningMean within;
    RunningMean across;
    for (Index i = 0; i < block.count(); ++i) {
      const auto t = block.at("transitions").values<float>().subspan(9 * i, 9);
      variance.add(std::pow(t[2] - 1.0 / 3, 2));
      within.add((t[3] - 1.0 / 3) * (t[4] - 1.0 / 3));
      across.add((t[0] - 1.0 / 3) * (t[6] - 1.0 / 3));
    }
    check_mean(variance, 2 / (9 * (3 * alpha + 1)));
    check_mean(within, -1 / (9 * (3 * alpha + 1)));
    check_mean(across, 0);
  }
}

TEST_CASE("y_clean is the mean of the kernel's row for the last state seen") {
  for (const std::string task : {"markov-chains:examples=3", "markov-tokens:seed=0"}) {
    const Prompts block = draw_prompts(task + ",length=4,states=3", 10);
    const PromptViews<double> prompts(block);
    for (Index i = 0; i < prompts.size(); ++i) {
      const auto& p = prompts[i];
      for (Index t = 0; t < p.length; ++t) {
        const Index state = block.has_tokens() ? p.tokens[t] : static_cast<Index>(p.x[3 * t + 2]);
        const auto row = block.at("transitions").values<float>().subspan(9 * i + 3 * state, 3);
        CHECK(std::abs(p.y_clean[t] - row[1] - 2.0 * row[2]) < 1e-6);
      }
    }
  }
}

TEST_CASE("the counting estimator pools earlier chains with the inside of its own") {
  ThreadPool pool(1);
  const PromptSource source("markov-chains", Value::object({{"states", 3}, {"dirichlet", 0.5}}));
  const auto predict = [&](const std::string& json) {
    auto values = source.task().bayes()->predict(parse_prompt(json), Coverage::all, pool).values;
    for (double& value : values) value = std::exp(value);
    return values;
  };
  // From state 1 there are the counts (0, 0, 0), then (0, 1, 1), then (1, 2, 1).
  CHECK(distance(predict(R"({"x":[[0,1],[1,1],[1,1]],"y":[2,0,0]})"),
                 std::vector{1 / 3.0, 1 / 3.0, 1 / 3.0, 1 / 7.0, 3 / 7.0, 3 / 7.0, 3 / 11.0,
                             5 / 11.0, 3 / 11.0}) < 1e-15);
  check_refusal("holds 3, which is not one of", [&] { predict(R"({"x":[[3],[1]],"y":[0,0]})"); });
  check_refusal("holds 0.5", [&] { predict(R"({"x":[[0],[1]],"y":[0.5,0]})"); });
}

TEST_CASE("labels that are both classes and numbers are scored both ways") {
  const Prompts block =
      parse_prompt(R"({"x":[[0]],"y":[2],"y_clean":[1.5],"classes":3,"label_scale":"numeric"})");
  const auto scores = [&](const std::vector<double>& outputs) {
    Predictions predictions(block, Coverage::queries, std::ssize(outputs), outputs.size() > 1);
    predictions.values = outputs;
    std::vector<double> result;
    for (const CellScore& score : Labels(block, {}).score(predictions))
      result.push_back(score.value);
    return result;
  };
  CHECK(scores({1.25}) == std::vector{0.5625, 0.0625, 0.0});
  CHECK(scores({4}) == std::vector{4.0, 6.25, 1.0});
  // The mean is 1.25, but the likeliest class is right.
  CHECK(distance(scores({0, 0, std::log(2)}), std::vector{0.5625, 0.0625, 1.0, std::log(2)}) <
        1e-15);
  check_refusal("'label_scale'",
                [] { parse_prompt(R"({"x":[[0]],"y":[2],"label_scale":"numeric"})"); });
}

}  // namespace
}  // namespace iclab::test

#include <array>
#include <numeric>

#include "core/error.h"
#include "math/mean.h"
#include "support/helpers.h"
#include "tasks/source.h"

namespace iclab::test {
namespace {

std::vector<double> numbers_of(const Prompts& block, const std::string& name) {
  const Tensor tensor = block.at(name).converted(DType::f64);
  return {tensor.values<double>().begin(), tensor.values<double>().end()};
}

TEST_CASE(
    "without its nonlinearity the fixed network keeps lengths, and depends on the world seed "
    "alone") {
  const std::string task =
      "representation:dim=3,features=5,depth=3,leak=1,normalise=off,examples=4";
  const auto squares = [](const std::vector<double>& v) {
    return std::inner_product(v.begin(), v.end(), v.begin(), 0.0);
  };
  const Prompts block = draw_prompts(task, 9);
  CHECK(squares(numbers_of(block, "features")) == doctest::Approx(squares(numbers_of(block, "x"))));
  const Prompts other = draw_prompts(task + ",world-seed=1", 9);
  CHECK(other.at("x") == block.at("x"));
  CHECK(other.at("features") != block.at("features"));
  CHECK(squares(numbers_of(draw_prompts("representation:dim=7,features=5,examples=4", 9),
                           "features")) == doctest::Approx(9 * 5));
}

TEST_CASE(
    "a dynamical prompt's labels are its next inputs, and W' times the chosen network's features") {
  const Prompts block = draw_prompts("dynamics:dim=2,features=3,examples=4,mixture=2", 30);
  const auto w = numbers_of(block, "w");
  const auto all = numbers_of(block, "all_features");
  const auto network = numbers_of(block, "network");
  const PromptViews<double> prompts(block);
  for (Index i = 0; i < prompts.size(); ++i) {
    CHECK(std::equal(prompts[i].x + 2, prompts[i].x + 10, prompts[i].y));
    std::vector<double> expected(10);
    for (Index entry = 0; entry < 10; ++entry) {
      const double* f = &all[((i * 5 + entry / 2) * 2 + static_cast<Index>(network[i])) * 3];
      for (Index j = 0; j < 3; ++j) expected[entry] += f[j] * w[(i * 3 + j) * 2 + entry % 2];
    }
    CHECK(distance(std::span(prompts[i].y_clean, 10), expected) < 1e-6);
  }
  CHECK(std::ranges::count(network, 0) > 5);
  CHECK(std::ranges::count(network, 1) > 5);
  check_refusal("grow past float32", [] { draw_prompts("dynamics:normalise=off,scale=100", 1); });
}

// From an independent implementation, averaged over at least 20 networks and rounded.
TEST_CASE("the Bayes risks on representations are the reference ones" *
          doctest::test_suite("reference")) {
  constexpr std::array kExamples{0, 5, 10, 20, 30, 40};
  const std::vector<std::pair<std::string, std::array<double, 6>>> table{
      {"representation:noise=0.1", {1.01, 0.426, 0.245, 0.0642, 0.0282, 0.0201}},
      {"representation:noise=0.5", {1.25, 0.751, 0.615, 0.481, 0.414, 0.376}},
      {"representation:features=5", {1.01, 0.113, 0.032, 0.0154, 0.0127, 0.0120}},
      {"representation:features=80", {1.01, 0.532, 0.424, 0.294, 0.210, 0.153}},
      {"representation:depth=1", {1.01, 0.618, 0.406, 0.0982, 0.0293, 0.0198}},
      {"representation:depth=4", {1.01, 0.237, 0.115, 0.0402, 0.0242, 0.0188}},
      {"representation:depth=15", {1.01, 0.054, 0.030, 0.0185, 0.0154, 0.0140}},
      {"representation:mixture=3", {1.01, 0.500, 0.301, 0.0641, 0.0285, 0.0198}},
      {"representation:mixture=6", {1.01, 0.518, 0.341, 0.0671, 0.0282, 0.0201}},
      {"dynamics:features=20", {1.01, 0.245, 0.070, 0.0208, 0.0156, 0.0135}},
      {"dynamics:features=80", {1.01, 0.334, 0.153, 0.0650, 0.0409, 0.0315}}};
  ThreadPool pool(2);
  for (const auto& entry : table) {
    std::array<RunningMean, 6> risks;
    for (Index world = 0; world < 20; ++world) {
      const Prompts block =
          draw_prompts(fmt::format("{},world-seed={},seed={}", entry.first, world, world), 60);
      const auto predictions =
          PromptSource::stored(block.task()).task().bayes()->predict(block, Coverage::all, pool);
      const PromptViews<double> prompts(block);
      for (std::size_t k = 0; k < risks.size(); ++k) {
        RunningMean own;
        for (Index i = 0; i < prompts.size(); ++i) {
          for (Index c = 0; c < predictions.outputs; ++c)
            own.add(std::pow(predictions.at(i, kExamples[k])[c] -
                                 prompts[i].y[kExamples[k] * predictions.outputs + c],
                             2));
        }
        risks[k].add(own.mean());
      }
    }
    for (std::size_t k = 0; k < risks.size(); ++k) {
      INFO(entry.first, " after ", kExamples[k], ": ", risks[k].mean());
      // The reference's own error is no larger than ours.
      CHECK(std::abs(risks[k].mean() - entry.second[k]) <
            4 * std::sqrt(2.0) * risks[k].standard_error());
    }
  }
}

}  // namespace
}  // namespace iclab::test

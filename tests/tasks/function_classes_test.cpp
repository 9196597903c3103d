#include <numeric>
#include <set>

#include "baselines/estimator.h"
#include "math/linear_algebra.h"
#include "tasks/check_mean.h"
#include "tasks/source.h"

namespace iclab::test {
namespace {

double dot_of(const double* a, const double* b, Index dim) {
  return std::inner_product(a, a + dim, b, 0.0);
}

std::vector<float> item_of(const Prompts& block, const char* name, Index prompt) {
  const Tensor item = block.at(name).slice(prompt, 1);
  return {item.values<float>().begin(), item.values<float>().end()};
}

// E (w.(x o x))^2 = 3 d, and E relu(W_i.x)^2 = d / 2.
TEST_CASE("the labels of each class have their closed-form mean square") {
  for (const auto& [task, expected] : std::vector<std::pair<std::string, double>>{
           {"quadratic-regression:noise=0", 3},
           {"relu-regression:hidden=20", 3},
           {"relu-regression:hidden=20,weight-scale=2", 12},
           {"decision-tree:weight-scale=3", 9},
           {"linear-classification:seed=0", 0.5},
           {"linear-regression:input-scale=2,weight-scale=3", 108},
           {"linear-regression:shift=subspace", 3},
           {"linear-regression:shift=skewed", 3}}) {
    const std::string sized = task + ",dim=3,examples=0";
    CAPTURE(sized);
    const Prompts block = draw_prompts(sized, 10000);
    RunningMean square;
    for (const float y : block.at("y").values<float>()) square.add(y * y);
    check_mean(square, expected);
  }
}

TEST_CASE("the skewed and subspace shifts have their eigenvalues, in a basis of the world's") {
  const auto spectrum_of = [](const std::string& settings) {
    const PromptViews<double> prompts(
        draw_prompts("linear-regression:dim=4,examples=19999," + settings, 1));
    return symmetric_spectrum(ExampleWalk(prompts[0]).after(20000).gram, 4);
  };
  const auto check_values = [](const Spectrum& spectrum, const std::vector<double>& expected) {
    for (Index i = 0; i < 4; ++i)  // a variance from n points has a relative error of sqrt(2 / n)
      CHECK(std::abs(spectrum.values[i] - expected[i]) < 0.04 * expected[i] + 1e-12);
  };
  const double unit = 4 / (1 + 1.0 / 4 + 1.0 / 9 + 1.0 / 16);
  const Spectrum skewed = spectrum_of("shift=skewed");
  check_values(skewed, {unit / 16, unit / 9, unit / 4, unit});
  check_values(spectrum_of("shift=subspace"), {0, 0, 2, 2});
  const auto overlap = [&](const std::string& settings) {
    return std::abs(dot_of(&spectrum_of(settings).vectors[12], &skewed.vectors[12], 4));
  };
  CHECK(overlap("shift=skewed,seed=1,split=test") > 0.999);
  CHECK(overlap("shift=skewed,world-seed=1") < 0.99);
}

TEST_CASE("the shifts of the queries follow their definitions, and score no example") {
  const std::string task = "linear-regression:dim=4,examples=3,queries=2,shift=";
  const PromptViews<double> plain(draw_prompts(task + "none", 200));
  const PromptViews<double> quadrants(draw_prompts(task + "quadrants", 200));
  const PromptViews<double> orthogonal(draw_prompts(task + "orthogonal", 200));
  const PromptViews<double> overlap(draw_prompts(task + "overlap", 200));
  std::set<int> orthants;
  std::set<Index> repeated;
  double worst = 0;
  for (Index i = 0; i < 200; ++i) {
    int orthant = 0;
    for (Index k = 0; k < 20; ++k) {
      const double sign = quadrants[i].x[k % 4];
      orthant |= sign > 0 ? 1 << k % 4 : 0;
      const double expected = k < 12 ? std::copysign(plain[i].x[k], sign) : plain[i].x[k];
      worst = std::max(worst, std::abs(quadrants[i].x[k] - expected));
    }
    orthants.insert(orthant);
    for (const Index query : {3, 4}) {
      const double* x = orthogonal[i].x + 4 * query;
      const double* before = plain[i].x + 4 * query;
      worst = std::max(worst, std::abs(dot_of(x, x, 4) - dot_of(before, before, 4)));
      for (Index t = 0; t < 3; ++t)
        worst = std::max(worst, std::abs(dot_of(x, plain[i].x + 4 * t, 4)));
      const double* y = overlap[i].y;
      repeated.insert(std::find(y, y + 3, y[query]) - y);
    }
  }
  CHECK(worst < 1e-5);
  CHECK(orthants.size() == 16);
  CHECK(repeated == std::set<Index>{0, 1, 2});
  CHECK(distance(std::span(overlap[7].weight, 5), std::vector{0.0, 0.0, 0.0, 1.0, 1.0}) == 0);
  check_refusal("below --dim", [] { draw_prompts("linear-regression:shift=orthogonal", 1); });
  check_refusal("at least one", [] { draw_prompts("decision-tree:shift=overlap,examples=0", 1); });
  check_refusal("both set", [] { draw_prompts("linear-regression:shift=skewed,zeta=1", 1); });
}

TEST_CASE("a pool belongs to the world, and fresh prompts do not repeat it") {
  const auto teachers = [](const std::string& settings) {
    const Prompts block = draw_prompts("linear-regression:" + settings, 200);
    std::set<std::vector<float>> seen;
    for (Index i = 0; i < 200; ++i) seen.insert(item_of(block, "w", i));
    return seen;
  };
  const auto pool = teachers("pool=6");
  CHECK(pool.size() == 6);
  CHECK(pool == teachers("pool=6,seed=3,split=test"));
  CHECK(std::ranges::includes(teachers("pool=12"), pool));
  for (const char* other : {"pool=6,world-seed=1", "pool=0", "pool=0,split=test"})
    CHECK(!teachers(other).contains(*pool.begin()));
}

TEST_CASE("the published curriculum grows with the prompt's number, in training only") {
  const Value settings = Value::object({{"dim", 20},
                                        {"examples", 40},
                                        {"sparsity", 3},
                                        {"curriculum", 7},
                                        {"grow-dim", "5,1"},
                                        {"grow-examples", "10,2"},
                                        {"first", 3}});
  const PromptSource source("sparse-regression", settings);
  Index number = 3;
  source.for_blocks(130, [&](const Prompts& block) {
    for (Index i = 0; i < block.count(); ++i, ++number) {
      const Index stage = std::min<Index>(number / 7, 15);
      const auto x = item_of(block, "x", i);
      const auto w = item_of(block, "w", i);
      CHECK(block.positions() == 11 + 2 * stage);
      CHECK(std::ranges::count(x, 0) == block.positions() * (15 - stage));
      CHECK(std::count(w.begin(), w.begin() + 5 + stage, 0) == 2 + stage);
    }
  });
  CHECK(number == 133);
  CHECK(PromptSource::held_out(source.description()).block(0, 1).positions() == 41);
  check_refusal("needs --grow-dim", [] { draw_prompts("linear-regression:curriculum=5", 1); });
  check_refusal("a start and a step", [] { draw_prompts("linear-regression:grow-dim=5", 1); });
}

// A posterior mean's error is uncorrelated with the mean itself.
TEST_CASE("the bayes rules of pools, squares and scaled weights are conditional means") {
  ThreadPool pool(1);
  for (const std::string task :
       {"quadratic-regression:noise=1.5", "linear-regression:noise=2,weight-scale=0.5",
        "sparse-regression:sparsity=1,prior=sign,noise=2,weight-scale=3",
        "decision-tree:noise=1,pool=8", "relu-regression:hidden=4,pool=8",
        "linear-classification:pool=8"}) {
    CAPTURE(task);
    const Prompts block = draw_prompts(task + ",dim=3,examples=2", 4000);
    const auto predictions =
        PromptSource::stored(block.task()).task().bayes()->predict(block, Coverage::queries, pool);
    const PromptViews<double> prompts(block);
    RunningMean product;
    RunningMean with_example;
    for (Index i = 0; i < prompts.size(); ++i) {
      const double* said = predictions.at(i, 2);
      const double mean = predictions.are_logits ? std::exp(said[1]) : said[0];
      const double miss = prompts[i].y[2] - mean;
      product.add(miss * mean);
      with_example.add(miss * prompts[i].y[0] * dot_of(prompts[i].x, prompts[i].x + 6, 3));
    }
    check_mean(product, 0);
    check_mean(with_example, 0);
  }
}

}  // namespace
}  // namespace iclab::test

#include "core/error.h"
#include "math/random.h"
#include "model/runner.h"
#include "papers/construction.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

// The algorithm as it is written, on the inputs themselves.
double descend_directly(const Prompt<double>& p, bool preprocesses, Index steps, double rate) {
  const auto n = static_cast<double>(p.examples);
  std::vector<double> scale(p.dim, preprocesses ? 0 : 1);
  for (Index i = 0; preprocesses && i < p.examples * p.dim; ++i)
    scale[i % p.dim] += p.y[i / p.dim] * p.x[i] / n;
  std::vector<double> v(p.dim);
  const auto predict = [&](Index point) {
    double sum = 0;
    for (Index j = 0; j < p.dim; ++j) sum += v[j] * scale[j] * p.x[point * p.dim + j];
    return sum;
  };
  for (Index step = 0; step < steps; ++step) {
    auto next = v;
    for (Index i = 0; i < p.examples; ++i) {
      for (Index j = 0; j < p.dim; ++j)
        next[j] += rate / n * (p.y[i] - predict(i)) * scale[j] * p.x[i * p.dim + j];
    }
    v = next;
  }
  return predict(p.length - 1);
}

TEST_CASE("the constructions equal their algorithms at random sizes") {
  ThreadPool pool(2);
  Random random(random_streams(0, Purpose::choices, 0));
  for (int trial = 0; trial < 40; ++trial) {
    const Index dim = 1 + random.below(20);
    const Index steps = 1 + random.below(8);
    const double rate = 0.2 * random.uniform();
    const std::string name = trial % 2 == 0 ? "gd" : "pre-gd";
    const Prompts block = draw_prompts(
        fmt::format("sparse-regression:dim={},sparsity=1,prior=sign,examples={},seed={}", dim,
                    3 + random.below(40), trial),
        8);
    const Model model = construct(
        name,
        Value::object(
            {{"dim", dim}, {"steps", steps}, {"rate", rate}, {"heads", 1 + random.below(3)}}));
    const PromptViews<double> prompts(block);
    std::vector<double> expected;
    for (const auto& prompt : prompts.all())
      expected.push_back(descend_directly(prompt, name == "pre-gd", steps, rate));
    CHECK(distance(make_model_predictor(model)->predict(block, Coverage::queries, pool).values,
                   expected) < 1e-10);
  }
}

}  // namespace
}  // namespace iclab::test

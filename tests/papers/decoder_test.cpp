#include "papers/representations/decoder.h"

#include "model/runner.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

TEST_CASE("the ridge decoder, descent and ridge give the predictions worked by hand") {
  const FeatureMap network{2, 2, {{0.6, 0.8, -0.8, 0.6}}, 0.1};
  const Prompts block = parse_prompt(R"({"x":[[1,2],[-1,1],[2,-1]],"y":[1,-1,0.5]})");
  const PromptViews<double> prompts(block);
  const std::vector<double> features = network.along(prompts[0].x, 3, 2);
  CHECK(distance(features, std::vector{2.2, 0.4, 0.2, 1.4, 0.4, -0.22}) < 1e-15);

  ThreadPool pool(1);
  const std::vector ridge{0.0, 0.181818182, 0.280235294};
  for (const auto& [steps, expected] : std::map<Index, std::vector<double>>{
           {1, {0, 0.083333333, 0.051}}, {2, {0, 0.128472222, 0.09096}}, {500, ridge}}) {
    const DescentPlan plan{.steps = steps, .rate = 0.25, .lambda = 0.5};
    Model model = build_decoder(network, plan, 2, 2, 10);
    model.precision = Precision::f64;
    CHECK(std::ssize(model.spec.blocks) == 1 + steps + 2);
    CHECK(model.spec.encoder.width == 2 * 2 + 2 + 7);
    CHECK(distance(make_model_predictor(model)->predict(block, Coverage::all, pool).values,
                   expected) < 1e-9);
    CHECK(distance(descend_directly(plan, features, prompts[0]), expected) < 1e-9);
    CHECK(distance(solve_ridge(plan, features, prompts[0]).predictions, ridge) < 1e-9);
  }
}

TEST_CASE("with a penalty on the averaged loss, the contraction is the published 2 / (3 kappa)") {
  DescentPlan plan{.lambda = 0.1};
  plan.rate = plan.safe_rate(std::sqrt(0.6));  // kappa = 1 + 0.6 / 0.1
  CHECK(plan.contraction(9) == doctest::Approx(2.0 / 21));
  CHECK(plan.is_safe(std::sqrt(0.6), 9));
  CHECK(!plan.is_safe(1, 9));
}

}  // namespace
}  // namespace iclab::test

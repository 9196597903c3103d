#include "baselines/baselines.h"

#include "math/mean.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

std::vector<double> predict(const std::string& baseline, const Prompts& block,
                            Coverage coverage = Coverage::queries) {
  const auto [name, settings] = parse_named_settings(baseline);
  ThreadPool pool(1);
  return as_predictor(make_estimator(name, settings))->predict(block, coverage, pool).values;
}

void check_prediction(const std::string& baseline, const Prompts& block,
                      const std::vector<double>& expected, double tolerance = 1e-12) {
  CHECK_MESSAGE(distance(predict(baseline, block), expected) < tolerance, baseline);
}

TEST_CASE("descent gives the values worked by hand") {
  const Prompts block = parse_prompt(R"({"x":[[1,0],[0,2],[1,1],[2,-1],[1,2]],"y":[1,0,1,2,0]})");
  check_prediction("gd:steps=1,rate=0.25", block, {0.25});
  check_prediction("gd:steps=2,rate=0.25", block, {0.44921875});
  check_prediction("gd:steps=3,rate=0.25", block, {0.6015625});
  check_prediction("pre-gd:steps=1,rate=0.25", block, {0.8359375});
  check_prediction("pre-gd:steps=2,rate=0.25", block, {0.96618652}, 1e-8);
  check_prediction("pre-gd:steps=3,rate=0.25", block, {0.98663950}, 1e-8);
  check_prediction("gd:steps=1,rate=auto", block, {1 / 1.75});  // C has the eigenvalues 1.5 +- 0.25
  check_prediction("gd:steps=4096,rate=auto", block, {1});      // y = x_1 exactly
  check_prediction("mean", block, {1});
  check_prediction("zero", block, {0});
}

TEST_CASE("many steps of descent follow 1 - (1 - rate c)^steps") {
  const Prompts block = parse_prompt(R"({"x":[[2],[1]],"y":[6,0]})");
  check_prediction("gd:steps=100,rate=0.001", block, {3 * (1 - std::pow(0.996, 100))});
  check_prediction("gd:steps=101,rate=0.499", block, {3 * (1 + std::pow(0.996, 101))});
}

TEST_CASE("least squares has minimum norm with too few or repeated rows") {
  for (const char* baseline : {"ols", "ridge:lambda=0", "ridge:lambda=1e-300"}) {
    check_prediction(baseline, parse_prompt(R"({"x":[[1,1],[1,0]],"y":[2,0]})"), {1});
    check_prediction(baseline,
                     parse_prompt(R"({"x":[[0.1,0.3],[0.1,0.3],[0.2,0.6],[1,0]],"y":[1,1,2,0]})"),
                     {1});
  }
}

TEST_CASE("least squares does not fit the rounding of float32 inputs in a subspace") {
  // Both examples lie along (1, 3) but for rounding, so w is their mean slope along that line.
  Record record = parse_prompt(R"({"x":[[0.1,0.3],[0.7,2.1],[1,0]],"y":[2,6,0]})").record();
  record.tensors["x"] = record.tensors["x"].converted(DType::f32);
  for (const char* baseline : {"ols", "ridge:lambda=0"})
    check_prediction(baseline, Prompts(record), {(0.1 * 2 + 0.7 * 6) / (0.5 * 10)}, 1e-6);

  // At rank 4, the risk on noisy labels is that of 4 dimensions: 4 / (examples - 5).
  const Prompts block =
      draw_prompts("linear-regression:dim=8,shift=subspace,examples=13,noise=1", 3000);
  const auto predictions = predict("ols", block);
  RunningMean excess;
  for (Index i = 0; i < block.count(); ++i)
    excess.add(std::pow(predictions[i] - block.at("y_clean").values<float>()[14 * i + 13], 2));
  CHECK(std::abs(excess.mean() - 0.5) < 4 * excess.standard_error());
}

TEST_CASE("least squares still fits a column in small units, and small differences in float64") {
  Record record = parse_prompt(R"({"x":[[1,1e-9],[1,-1e-9],[0,1e-9]],"y":[3,1,0]})").record();
  record.tensors["x"] = record.tensors["x"].converted(DType::f32);
  check_prediction("ols", Prompts(record), {1}, 1e-6);
  check_prediction(
      "ols", parse_prompt(R"({"x":[[1,1],[1,1.00000001],[1,1.00000002]],"y":[0,1,0]})"), {2}, 1e-6);
}

TEST_CASE("averaging, neighbours and trees give the values worked by hand") {
  const Prompts block = parse_prompt(R"({"x":[[-1],[1],[2],[6],[3.9]],"y":[0,4,4,12,0]})");
  check_prediction("averaging", block, {21 * 3.9});
  check_prediction("knn:neighbours=2", block, {8});
  check_prediction("knn:neighbours=9", block, {5});
  check_prediction("tree:depth=1", block, {8.0 / 3});  // the split is at 4
  check_prediction("tree:depth=2", block, {4});
  check_prediction("tree:signs=true", block, {20.0 / 3});
  // From the mean 5, the same split leaves the residuals -5, -1, -1 on the query's side.
  check_prediction("boosted-trees:steps=1,depth=1,rate=0.5", block, {5 - 0.5 * 7 / (3 + 1)});
}

TEST_CASE("on orthonormal columns the penalties have closed forms") {
  const Prompts block = parse_prompt(
      R"({"x":[[1,1],[1,-1],[1,0],[0,1]],"y":[3,2,0,0],"queries":2})");  // r = (2.5, 0.5)
  check_prediction("lasso:lambda=1", block, {1.5, 0});
  check_prediction("soft:lambda=1", block, {1.5, 0});
  check_prediction("ridge:lambda=1", block, {1.25, 0.25});
}

TEST_CASE("each position is predicted from the examples before it") {
  const Prompts block = parse_prompt(R"({"x":[[1],[2],[3]],"y":[[2,1],[9,2],[0,0]]})");
  CHECK(distance(predict("ols", block, Coverage::all), std::vector{0.0, 0.0, 4.0, 2.0, 12.0, 3.0}) <
        1e-12);
}

}  // namespace
}  // namespace iclab::test

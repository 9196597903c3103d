#include <array>

#include "baselines/baselines.h"
#include "core/error.h"
#include "math/mean.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

// Excess risks of sparse regression with d = 16 and s = 4, from an independent implementation, each
// with its standard error and the exponent of its tuned setting.
struct Entry {
  double risk;
  double se;
  int exponent;
};

struct Row {
  const char* task;
  Entry gd4, pre_gd4_median, gd, pre_gd, ridge, ols, lasso, soft;
};

// clang-format off
constexpr std::array<Row, 6> kRows{{
  {"prior=gauss,examples=10,noise=0.1,zeta=0",
   {1.939, .018, -3}, {2.535, .024, -13}, {1.532, .013, 8}, {.907, .013, 8},
   {1.531, .013, -8}, {1.532, .013, 0}, {.349, .010, -7}, {2.877, .028, 0}},
  {"prior=sign,examples=10,noise=0.1,zeta=0",
   {.4833, .0020, -3}, {.7688, .0027, -6}, {.3935, .0016, 7}, {.3933, .0027, 7},
   {.3927, .0016, -6}, {.3947, .0016, 0}, {.2347, .0031, -7}, {.8109, .0025, -1}},
  {"prior=sign,examples=64,noise=0.1,zeta=0",
   {.02411, .00016, -1}, {.2831, .0021, -1}, {.003388, 1.4e-5, 5}, {.00221, 6e-5, 7},
   {.003375, 1.4e-5, -9}, {.003390, 1.4e-5, 0}, {.001754, 1e-5, -7}, {.1705, .0009, -3}},
  {"prior=sign,examples=64,noise=0.5,zeta=0",
   {.08465, .00035, -1}, {.2182, .0019, 0}, {.08019, .00033, 3}, {.04446, .00032, 5},
   {.07685, .00031, -4}, {.08554, .00036, 0}, {.04606, .00025, -5}, {.2009, .0010, -3}},
  {"prior=sign,examples=64,noise=0.1,zeta=0.4",
   {.2881, .0022, -5}, {.7876, .0030, -8}, {.003392, 1.4e-5, 7}, {.0167, .0006, 12},
   {.003380, 1.4e-5, -9}, {.003394, 1.4e-5, 0}, {.001760, 1e-5, -7}, {1.160, .008, 0}},
  {"prior=gauss,examples=64,noise=0.1,zeta=0",
   {.0889, .0010, -1}, {1.291, .009, -8}, {.003400, 1.4e-5, 6}, {.0066, .0003, 12},
   {.003396, 1.4e-5, -11}, {.003400, 1.4e-5, 0}, {.001741, 1e-5, -7}, {.612, .006, -2}},
}};
// clang-format on

// (fit - w)' (I + zeta 11') (fit - w) for each prompt; predicting at the unit vectors gives the
// fit.
std::vector<double> excess_risks(const Prompts& block, const std::string& baseline) {
  constexpr Index kDim = 16;
  const auto [name, settings] = parse_named_settings(baseline);
  const auto estimator = make_estimator(name, settings);
  const double zeta = block.task().at("zeta").as_number();
  const PromptViews<double> prompts(block);
  std::vector<double> risks;
  for (Index i = 0; i < prompts.size(); ++i) {
    Prompt<double> prompt = prompts[i];
    std::vector<double> x(prompt.x, prompt.x + prompt.examples * kDim);
    for (Index j = 0; j < kDim * kDim; ++j) x.push_back(j / kDim == j % kDim ? 1 : 0);
    prompt.x = x.data();
    std::array<double, kDim> fit{};
    ExampleWalk(prompt).predict(*estimator, prompt.examples, kDim, fit.data());
    double squares = 0;
    double sum = 0;
    for (Index j = 0; j < kDim; ++j) {
      const double error = fit[j] - block.at("w").values<float>()[i * kDim + j];
      squares += error * error;
      sum += error;
    }
    risks.push_back(squares + zeta * sum * sum);
  }
  return risks;
}

void check_mean(const Prompts& block, const std::string& baseline, const Entry& expected) {
  RunningMean risk;
  for (const double value : excess_risks(block, baseline)) risk.add(value);
  const double errors =
      (risk.mean() - expected.risk) / std::hypot(expected.se, risk.standard_error());
  CHECK_MESSAGE(std::abs(errors) < 4, baseline, " gives ", risk.mean());
}

// A median's standard error is half the gap between the ranks n/2 +- sqrt(n)/2.
void check_median(const Prompts& block, const std::string& baseline, const Entry& expected) {
  auto risks = excess_risks(block, baseline);
  std::ranges::sort(risks);
  const double errors =
      (risks[5000] - expected.risk) / std::hypot(expected.se, (risks[5050] - risks[4950]) / 2);
  CHECK_MESSAGE(std::abs(errors) < 4, baseline, " gives ", risks[5000]);
}

TEST_CASE("the baselines reproduce the reference risks" * doctest::test_suite("reference")) {
  for (const Row& row : kRows) {
    const std::string task = row.task;
    CAPTURE(task);
    const Prompts block = draw_prompts("sparse-regression:dim=16,sparsity=4," + task, 10000);
    const auto power = [](const Entry& entry, double step = 1) {
      return std::exp2(step * entry.exponent);
    };
    check_mean(block, fmt::format("gd:steps=4,rate={}", power(row.gd4, 0.5)), row.gd4);
    check_median(block, fmt::format("pre-gd:steps=4,rate={}", power(row.pre_gd4_median, 0.5)),
                 row.pre_gd4_median);
    check_mean(block, fmt::format("gd:rate=auto,steps={}", power(row.gd)), row.gd);
    check_mean(block, fmt::format("pre-gd:rate=auto,steps={}", power(row.pre_gd)), row.pre_gd);
    check_mean(block, fmt::format("ridge:lambda={}", power(row.ridge)), row.ridge);
    check_mean(block, "ols", row.ols);
    check_mean(block, fmt::format("lasso:lambda={}", power(row.lasso)), row.lasso);
    check_mean(block, fmt::format("soft:lambda={}", power(row.soft)), row.soft);
  }
}

}  // namespace
}  // namespace iclab::test

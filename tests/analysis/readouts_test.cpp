#include "analysis/probe/readouts.h"

#include "support/helpers.h"

namespace iclab::test {
namespace {

TEST_CASE("a ridge fit has the closed form, however its rows arrive and wherever they lie") {
  RidgeFit fit(2, 1);  // the second input is constant
  fit.add(std::vector{1e8 + 1, 5.0}, std::vector{1.0});
  fit.add(std::vector{1e8 + 2, 5.0, 1e8 + 3, 5.0}, std::vector{3.0, 5.0});
  const AffineMap map = fit.solve(2.0 / 3);  // slope = covariance / (variance + penalty) = 1
  CHECK(distance(map.weights, std::vector{1.0, 0.0}) < 1e-12);
  CHECK(distance(map.apply(std::vector{1e8 + 2, 5.0}), std::vector{3.0}) < 1e-7);
}

TEST_CASE("a logistic fit finds the frequencies of the classes") {
  const std::vector<double> x{0, 0, 0, 0, 100, 100, 100};
  const std::vector<Index> classes{0, 0, 0, 1, 0, 1, 1};
  const auto logits = fit_logistic(x, classes, 1e-9).apply(std::vector{0.0, 100.0});
  CHECK(distance(std::vector{logits[0] - logits[1], logits[2] - logits[3]},
                 std::vector{std::log(3.0), std::log(0.5)}) < 1e-5);
}

}  // namespace
}  // namespace iclab::test

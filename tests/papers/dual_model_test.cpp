#include "papers/dual_model/dual.h"
#include "papers/dual_model/population.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

TEST_CASE("the dual model gives the values worked by hand") {
  const Head head{{1, {0.5}}, {1, {1, -1, 0.5}}, {1, {2, -1, 0.5}}, 1};
  const std::vector<Index> demonstrations{0, 1};
  const std::vector<Index> query_side{2};
  const auto weights_of = [](const DualModel& model) {
    const auto wide = model.weights();
    return std::vector<double>(wide.begin(), wide.end());
  };
  const FeatureSpace features(head, {1, {1, -1}});
  DualModel model(features, head.values, demonstrations, query_side, 0, 0.3);
  CHECK(std::abs(model.normaliser() - 3.0644812228) < 1e-10);
  CHECK(distance(weights_of(model), std::vector{0.16786435, 0.06175384}) < 1e-8);
  model.step(demonstrations, 0);
  CHECK(distance(weights_of(model), std::vector{0.87723960, -0.21570529}) < 1e-8);
  CHECK(distance(model.predict(0), std::vector{0.8208925419}) < 1e-10);

  const FeatureSpace kernel(head, {});
  DualModel exact(kernel, head.values, demonstrations, query_side, 0, 70);
  for (const Index key : {1, 0}) exact.step({&key, 1}, 0);
  CHECK(distance(exact.predict(0), std::vector{0.9416963587}) < 1e-10);
}

// Two tokens with the key 0 have Kf = 1, so Z is the value itself: 1 or 3.
TEST_CASE("a population of two tokens has the moments worked by hand") {
  const Population plain({{}, {1, {0, 0}}, {1, {1, 3}}, 1}, 0);
  CHECK(plain.mean_norm() == 2);
  CHECK(plain.mean_square_gap(4) == 0.25);
  const auto sample = plain.sample(1, 1, Random(random_streams(0, Purpose::choices, 0)));
  CHECK(sample.gap == 1);
  CHECK(sample.excess == 0);
  CHECK(plain.gap_bound(sample, 1, 2 / std::exp(2)) == doctest::Approx(2 * 3 + 3 * 3 * 2));
}

}  // namespace
}  // namespace iclab::test

#include "math/mean.h"

#include "support/helpers.h"

namespace iclab::test {
namespace {

TEST_CASE("a running mean has the textbook standard error, also far from zero") {
  RunningMean mean;
  for (const double value : {1.0, 2.0, 3.0, 6.0}) mean.add(1e9 + value);
  CHECK(mean.mean() == 1e9 + 3);
  CHECK(mean.standard_error() == doctest::Approx(std::sqrt(14.0 / 3 / 4)));
}

TEST_CASE("weights enter the mean and its error as in a ratio estimate") {
  RunningMean mean;
  mean.add(1, 3);
  mean.add(5, 1);
  CHECK(mean.mean() == 2);
  CHECK(mean.standard_error() == doctest::Approx(std::sqrt(2 * (9.0 + 9.0)) / 4));
}

TEST_CASE("a row has an error in place of a value that is not finite") {
  RunningMean mean;
  mean.add(1);
  mean.add(HUGE_VAL);
  Value row;
  mean.write_to(row);
  CHECK_FALSE(row.has("value"));
  CHECK(row.get("error") == "value is infinite");
}

}  // namespace
}  // namespace iclab::test

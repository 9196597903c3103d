#include "baselines/predictions.h"

#include "support/helpers.h"

namespace iclab::test {
namespace {

TEST_CASE("a summary of logits gives the loss of the plain formula, at any number of classes") {
  for (const Index count : {1, 2, 33, 1023, 1024, 5000}) {
    std::vector<float> logits = normals_of<float>(count);
    for (float& logit : logits) logit = 1000 + 3 * logit;
    long double total = 0;
    long double sum = 0;
    for (const float logit : logits) {
      total += std::exp(static_cast<long double>(logit));
      sum += logit;
    }
    const LogitSummary summary = summarise_logits<float>(logits, 0, count - 1);
    CHECK(summary.best == std::ranges::max_element(logits) - logits.begin());
    CHECK(std::abs(summary.cross_entropy() - (std::log(total) - logits[0])) <
          (count < 1024 ? 1e-12 : 1e-6));
    CHECK(std::abs(summary.mean - sum / count) < 1e-4);
    CHECK(summary.foil == logits.back());
    logits[count / 2] = NAN;
    CHECK(summarise_logits<float>(logits, 0).best == -1);
  }
}

TEST_CASE("a confident model's loss keeps its digits, and a class that is ruled out adds none") {
  std::vector<float> logits(2001, -40);
  logits[7] = 0;
  CHECK(summarise_logits<float>(logits, 7).cross_entropy() / (2000 * std::exp(-40.0)) ==
        doctest::Approx(1).epsilon(1e-5));
  const std::vector<double> sure{-HUGE_VAL, 0, -HUGE_VAL};
  CHECK(summarise_logits<double>(sure, 1).cross_entropy() == 0);
  CHECK(summarise_logits<double>(sure, 0).cross_entropy() == HUGE_VAL);
}

}  // namespace
}  // namespace iclab::test

#include "core/options.h"

#include "support/helpers.h"

namespace iclab::test {
namespace {

struct Sample {
  Index count = 3;
  double rate = 0.5;
  Mask mask = Mask::full;
  bool flag = false;
  std::vector<double> pair;

  void declare(Options& options) {
    options.add("count", count, kSize, "");
    options.add("rate", rate, kPositive, "");
    options.add("mask", mask, "");
    options.add("flag", flag, "");
    options.add("pair", pair, kNonNegative, "");
  }
};

Sample parse(const std::string& text) {
  return from_values<Sample>(parse_named_settings("sample:" + text).settings, "the sample");
}

TEST_CASE("options are read from words and from typed values alike") {
  Sample sample = parse("count=010,rate=1e-3,mask=causal,flag=true");
  CHECK(sample.count == 10);  // not octal
  CHECK(sample.rate == 0.001);
  CHECK(sample.mask == Mask::causal);
  CHECK(sample.flag);
  Options::of(sample).apply(Value::object({{"pair", "0.9,0.99"}}), "");
  CHECK(sample.pair == std::vector{0.9, 0.99});
  CHECK(values_of(from_values<Sample>(values_of(sample), "")) == values_of(sample));
}

TEST_CASE("a bad option says what is valid") {
  check_refusal("not a decimal integer", [] { parse("count=0x10"); });
  check_refusal("not a decimal integer", [] { parse("count=1.5"); });
  check_refusal("not a decimal integer", [] { parse("count=99999999999999999999"); });
  check_refusal("0 is outside 1..1048576", [] { parse("count=0"); });
  check_refusal("not above 0", [] { parse("rate=0"); });
  check_refusal("not a finite number", [] { parse("rate=nan"); });
  check_refusal("valid: full, causal, prefix, labelled", [] { parse("mask=casual"); });
  check_refusal("which takes count, rate, mask, flag, pair", [] { parse("size=1"); });
  check_refusal("given twice", [] { parse("count=1,count=2"); });
}

}  // namespace
}  // namespace iclab::test

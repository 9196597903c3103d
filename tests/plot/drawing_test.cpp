#include "plot/drawing/axis.h"
#include "plot/drawing/colors.h"
#include "plot/drawing/markup.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

std::string tick_labels(const plot::Axis& axis) {
  std::string text;
  for (const auto& tick : axis.ticks) {
    if (!tick.label.empty()) text += (text.empty() ? "" : " ") + tick.label;
  }
  return text;
}

TEST_CASE("linear ticks are round, and whole for whole numbers") {
  CHECK(tick_labels(plot::linear_axis(0, 1, 6, 0)) == "0 0.2 0.4 0.6 0.8 1");
  CHECK(tick_labels(plot::linear_axis(-0.31, 0.12, 5, 0)) == "−0.3 −0.2 −0.1 0 0.1");
  CHECK(tick_labels(plot::linear_axis(0, 40000, 5, 0)) == "0 10000 20000 30000 40000");
  CHECK(tick_labels(plot::linear_axis(1000.01, 1000.03, 3, 0)) == "1000.01 1000.02 1000.03");
  CHECK(tick_labels(plot::linear_axis(0, 2, 8, 0, true)) == "0 1 2");
}

TEST_CASE("a title breaks between its clauses, and inside one only if it must") {
  using Lines = std::vector<std::string>;
  const auto as_wide_as = [](const char* room) {
    return plot::wrapped("tokens = x, layer = 0", 12, plot::text_width(room, 12));
  };
  CHECK(as_wide_as("tokens = x, layer = 0") == Lines{"tokens = x, layer = 0"});
  CHECK(as_wide_as("tokens = x, layer =") == Lines{"tokens = x,", "layer = 0"});
  CHECK(as_wide_as("tokens =").front() == "tokens =");
}

TEST_CASE("log ticks are powers of ten, with 2 and 5 where the range is short") {
  CHECK(tick_labels(plot::log_axis(0.005, 20, 6, 0)) == "0.01 0.1 1 10");
  CHECK(tick_labels(plot::log_axis(0.9, 30, 6, 0)) == "1 2 5 10 20");
  CHECK(tick_labels(plot::log_axis(1e-16, 2, 5, 0)) == "10⁻¹⁵ 10⁻¹⁰ 10⁻⁵ 10⁰");
  CHECK(plot::log_axis(1, 100, 6, 0).fraction(10) == doctest::Approx(0.5));
}

TEST_CASE("an axis has a length and a few ticks for any finite range") {
  for (const double low : {-1.7e308, -1.0, 0.0, 5e-324, 1e-20, 1.0, 1e17, 1.7e308}) {
    for (const double high : {low, std::nextafter(low, HUGE_VAL), 1.7e308}) {
      for (const auto& axis :
           {plot::linear_axis(low, high, 6, 0.04), plot::log_axis(low, high, 6, 0.04)}) {
        CHECK(std::isfinite(axis.fraction(low)));
        CHECK(!axis.ticks.empty());
        CHECK(axis.ticks.size() < 100);
      }
    }
  }
}

TEST_CASE("only wide positive ranges ask for a log axis") {
  CHECK(plot::is_wide({0.01, 0.1, 3}));
  CHECK_FALSE(plot::is_wide({0.5, 3}));
  CHECK_FALSE(plot::is_wide({0, 0.01, 3}));
  CHECK_FALSE(plot::is_wide({1e-30, 0.5, 1}));
  CHECK(plot::is_geometric({1, 2, 4, 8, 16}));
  CHECK_FALSE(plot::is_geometric({1, 25, 50, 75, 100}));
}

TEST_CASE("colours diverge around zero only if there are both signs") {
  const plot::ColorScale both(-1, 4);
  CHECK(both.low() == -4);
  CHECK(both.color(both.level(0)) == "#f7f7f7");
  const plot::ColorScale positive(0, 2);
  CHECK(positive.color(positive.level(0)) == "#440154");
  CHECK(positive.color(positive.level(2)) == "#fde725");
  CHECK(plot::ColorScale(3, 3).level(3) == plot::ColorScale::kLevels - 1);
}

TEST_CASE("escaped text is well-formed whatever its bytes") {
  CHECK(plot::escaped("<a b=\"c\">&'") == "&lt;a b=&quot;c&quot;&gt;&amp;&#39;");
  CHECK(plot::escaped("λ 字 😀") == "λ 字 😀");
  CHECK(plot::escaped(std::string("a\0b\x1b", 4)) == "a b ");
  CHECK(plot::escaped("\xFF<") == "\uFFFD&lt;");
  CHECK(plot::escaped("\xE2\x82") == "\uFFFD\uFFFD");            // cut short
  CHECK(plot::escaped("\xC0\xBC") == "\uFFFD\uFFFD");            // an overlong <
  CHECK(plot::escaped("\xED\xA0\x80") == "\uFFFD\uFFFD\uFFFD");  // a surrogate
  CHECK(plot::escaped("\xEF\xBF\xBF") == "\uFFFD\uFFFD\uFFFD");  // U+FFFF
}

TEST_CASE("long text keeps both its ends") {
  const std::string text = plot::shortened("blocks.0.attention.hook_pattern.7", 10, 100);
  CHECK(text.starts_with("blocks"));
  CHECK(text.ends_with("ern.7"));
  CHECK(plot::text_width(text, 10) <= 100);
}

TEST_CASE("base64 is padded") {
  CHECK(plot::base64("foob") == "Zm9vYg==");
  CHECK(plot::base64("fooba") == "Zm9vYmE=");
  CHECK(plot::base64("\xFF\xFE\xFD") == "//79");
}

}  // namespace
}  // namespace iclab::test

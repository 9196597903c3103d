#include "math/random.h"

#if __has_include(<Random123/philox.h>)
#include <Random123/philox.h>
#endif

#include <map>

#include "math/philox.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

using Words = std::array<std::uint32_t, 4>;

TEST_CASE("Philox gives the known answers of Random123") {
  CHECK(philox(0, 0, 0, 0) == Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(philox(0x299f31d0a4093822, 0x85a308d3, 0x0370734413198a2e, 0x243f6a88) ==
        Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
#if __has_include(<Random123/philox.h>)
  for (std::uint32_t i = 0; i < 100; ++i) {
    const auto expected = r123::Philox4x32()({{i, 3 * i, 5 * i, 1}}, {{7 * i, 2}});
    CHECK(philox((2ULL << 32) + 7ULL * i, 3 * i, (1LL << 32) + 5LL * i, i) ==
          Words{expected[0], expected[1], expected[2], expected[3]});
  }
#endif
}

TEST_CASE("normals have the moments and tails of N(0, 1)") {
  constexpr Index kCount = 400000;
  const auto x = normals(kCount + 1);
  const auto check_mean = [&](double expected, double variance, const auto& term) {
    double sum = 0;
    for (Index i = 0; i < kCount; ++i) sum += term(x[i], x[i + 1]);
    CHECK(std::abs(sum / kCount - expected) < 4 * std::sqrt(variance / kCount));
  };
  check_mean(0, 1, [](double a, double) { return a; });
  check_mean(1, 2, [](double a, double) { return a * a; });
  check_mean(3, 96, [](double a, double) { return a * a * a * a; });
  check_mean(0, 1, [](double a, double b) { return a * b; });
  const double tail = std::erfc(3 / std::sqrt(2.0));
  check_mean(tail, tail, [](double a, double) { return std::abs(a) > 3 ? 1 : 0; });
}

TEST_CASE("neighbouring seeds, purposes and indices share no words") {
  std::vector<std::uint32_t> all;
  for (Index i = 0; i < 27; ++i) {
    Random random(random_streams(i % 3, static_cast<Purpose>(i / 3 % 3), i / 9));
    for (int word = 0; word < 16; ++word) all.push_back(random.word());
  }
  std::ranges::sort(all);
  CHECK(std::ranges::adjacent_find(all) == all.end());
}

TEST_CASE("distinct draws are uniform over ordered choices") {
  std::map<std::vector<Index>, double> counts;
  Random random(random_streams(0, Purpose::choices, 0));
  std::vector<Index> drawn(3);
  for (int i = 0; i < 60000; ++i) {
    random.draw_distinct(5, drawn);
    counts[drawn] += 1;
  }
  REQUIRE(counts.size() == 5 * 4 * 3);
  double chi_square = 0;
  for (const auto& entry : counts) chi_square += std::pow(entry.second - 1000, 2) / 1000;
  CHECK(chi_square < 59 + 4 * std::sqrt(2 * 59.0));
}

TEST_CASE("many distinct draws are all different") {
  std::vector<Index> drawn(1000);
  Random(random_streams(0, Purpose::choices, 0)).draw_distinct(1000, drawn);
  std::ranges::sort(drawn);
  for (Index i = 0; i < 1000; ++i) REQUIRE(drawn[i] == i);
}

}  // namespace
}  // namespace iclab::test

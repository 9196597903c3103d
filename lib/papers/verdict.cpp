#include "papers/verdict.h"

#include <array>

namespace iclab {
namespace {

// Student's t for 95% on one side. From 7 runs on, 2 errs on the safe side.
double one_sided_factor(std::optional<Index> runs) {
  constexpr std::array kFromTwoRuns{6.314, 2.920, 2.353, 2.132, 2.015, 2.0};
  return runs ? kFromTwoRuns[std::clamp<Index>(*runs - 2, 0, kFromTwoRuns.size() - 1)] : 1.645;
}

std::optional<Index> fewer_runs(const Estimate& a, const Estimate& b) {
  return a.runs && b.runs ? std::min(a.runs, b.runs) : std::max(a.runs, b.runs);
}

}  // namespace

Estimate difference_of(const Estimate& a, const Estimate& b) {
  return {a.value - b.value, std::hypot(a.se, b.se), fewer_runs(a, b)};
}

Estimate ratio_of(const Estimate& upper, const Estimate& lower) {
  const double ratio = upper.value / lower.value;
  return {ratio, std::hypot(upper.se, ratio * lower.se) / std::abs(lower.value),
          fewer_runs(upper, lower)};
}

Verdict at_most(const Estimate& estimate, double bound) {
  const double margin = one_sided_factor(estimate.runs) * estimate.se;
  if (estimate.value + margin <= bound) return Verdict::holds;
  return estimate.value - margin > bound ? Verdict::violated : Verdict::inconclusive;
}

Verdict at_least(const Estimate& estimate, double bound) {
  return at_most({-estimate.value, estimate.se, estimate.runs}, -bound);
}

Verdict between(const Estimate& estimate, double low, double high) {
  const Verdict above = at_least(estimate, low);
  const Verdict below = at_most(estimate, high);
  if (above == Verdict::violated || below == Verdict::violated) return Verdict::violated;
  return above == below ? above : Verdict::inconclusive;
}

Verdict agrees_with(const Estimate& estimate, double expected) {
  if (std::isfinite(estimate.value) && std::isnan(estimate.se)) return Verdict::inconclusive;
  return exactly(std::abs(estimate.value - expected) <= 4 * estimate.se);
}

}  // namespace iclab

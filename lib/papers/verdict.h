#pragma once

#include <optional>

#include "core/text.h"
#include "math/mean.h"

// The rules by which a number gets a verdict, for bound-check's claims and the studies alike. A
// value that is not a number never holds.
namespace iclab {

enum class Verdict { holds, violated, inconclusive };
inline Names names_of(Verdict /*unused*/) { return {"holds", "violated", "inconclusive"}; }

// A sampled value with its standard error, which is NaN where there is none.
struct Estimate {
  double value;
  double se;
  std::optional<Index> runs{};  // unset for a mean over thousands of prompts
};
inline Estimate estimate_of(const RunningMean& mean) {
  return {mean.mean(), mean.standard_error()};
}

// Of independent estimates. The result has the fewer runs.
Estimate difference_of(const Estimate& a, const Estimate& b);
Estimate ratio_of(const Estimate& upper, const Estimate& lower);

// For a number without sampling error.
inline Verdict exactly(bool is_so) { return is_so ? Verdict::holds : Verdict::violated; }

// One-sided tests at 95%, which are inconclusive where neither side is shown.
Verdict at_most(const Estimate& estimate, double bound);
Verdict at_least(const Estimate& estimate, double bound);
// Both of them: it holds if both ends do, and is violated if either is.
Verdict between(const Estimate& estimate, double low, double high);

// Within 4 standard errors.
Verdict agrees_with(const Estimate& estimate, double expected);

}  // namespace iclab

#pragma once

#include <optional>

#include "papers/counting/schemes.h"

// Finding token vectors with which a scheme counts.
namespace iclab {

// What a user has settled.
struct DesignOptions {
  std::optional<VectorKind> kind;
  std::optional<double> kappa;
  bool force = false;  // take the vectors of least coherence if all fail
};

// What count k confines y to.
struct CountInterval {
  double low;
  double high;

  double middle() const { return (low + high) / 2; }
};

// The vectors for a scheme, and the condition that they fail, if any.
struct CountingDesign {
  VectorKind kind;
  TokenVectors vectors;
  Overlaps overlaps;
  double kappa;
  std::vector<CountInterval> intervals;  // for k = 1..L
  std::string failure;

  double direction() const { return intervals.back().middle() < intervals[0].middle() ? -1 : 1; }
  // The ends of the gap between the counts k and k + 1, in the order of the counts.
  std::pair<double, double> gap(Index k) const {
    return direction() > 0 ? std::pair(intervals[k - 1].high, intervals[k].low)
                           : std::pair(intervals[k - 1].low, intervals[k].high);
  }
};

// With the first kind of vectors that works. Refuses sizes at which none does, with the reason.
CountingDesign choose_design(const CountingScheme& scheme, const CountingSizes& sizes,
                             const DesignOptions& options);

}  // namespace iclab

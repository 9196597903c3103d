#pragma once

#include "papers/claim.h"
#include "papers/dual_model/head.h"

// Theorem 3.2 of Ren and Liu with explicit constants, for W in the unit Frobenius ball. Every loss
// and bound grows in proportion to the ball's radius.
namespace iclab {

struct TrialOptions {
  std::vector<Index> examples{16, 64, 256, 1024, 4096};
  Index negatives = 0;
  double delta = 0.05;
  Index trials = 400;
  Index repeats = 1;
  Index seed = 0;
};

// Samples demonstrations from the head's keys and values, and reports their gaps beside the bound.
void run_bound_trials(Checking& checking, const TrialOptions& options, const Head& head,
                      const Value& fields);

}  // namespace iclab

#pragma once

#include "core/progress.h"
#include "core/thread_pool.h"
#include "papers/markov/factors.h"

namespace iclab::markov {

struct Found {
  Factors factors;
  Index starts = 0;
  Index found_by = 0;      // the starts that ended within 1e-9 of the best
  bool is_proven = false;  // to be the global minimum
};

// The least f(phi(b, A)) that descent finds from each of these b.
Found search_factors(const Quadratic& f, const std::vector<Vector>& starts, ThreadPool& pool,
                     Progress& progress);

}  // namespace iclab::markov

#pragma once

#include "papers/markov/search.h"
#include "tasks/tokens/markov.h"

namespace iclab::markov {

struct SearchOptions {
  Index starts = 128;
  Index seed = 0;

  void declare(Options& options);
};

// Theorem 1: risk(minimiser) <= risk(best) <= risk(projected).
struct Optimum {
  Quadratic risk;
  Minimiser minimiser;  // X*, over all coefficients
  Recovery recovery;    // of X*
  Found best;           // the least risk of one head
  Found projected;      // psi(X*): the head whose coefficients are nearest to X*

  double lower_bound() const { return risk.value(minimiser.x); }
  // Whether one head of real weights attains the lower bound.
  bool is_reachable() const;
};

Optimum find_optimum(const MarkovChains& chains, const SearchOptions& search, ThreadPool& pool,
                     Progress& progress);

// The `task` field that gen-task writes for these options.
Value description_of(const MarkovChains& chains);

}  // namespace iclab::markov

#pragma once

#include "core/progress.h"
#include "core/thread_pool.h"
#include "papers/markov/quadratic.h"
#include "tasks/tokens/markov.h"

namespace iclab::markov {

// The stated limit on states^length. The work grows as its cube at worst.
inline constexpr Index kMaxPaths = 4096;

// The risk E (X . (x_q kron g) - y_q)^2 as a function of X, from exact moments. Its cost does not
// depend on the number of examples. Refuses bad options and sizes past the limit at once.
Quadratic risk_function(const MarkovChains& chains, ThreadPool& pool, Progress& progress);

}  // namespace iclab::markov

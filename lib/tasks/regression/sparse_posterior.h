#pragma once

#include <memory>
#include <string>
#include <vector>

#include "baselines/estimator.h"

namespace iclab {

// The nonzero entries of w: N(0, 1), or +-1/sqrt(sparsity).
enum class Prior { gauss, sign };
inline std::vector<std::string> names_of(Prior /*prior*/) { return {"gauss", "sign"}; }

// The posterior mean of w in sparse regression, summed over every support among the ascending
// candidates (and every pattern of signs). More than a million terms are refused.
std::unique_ptr<Estimator> make_sparse_posterior(const std::vector<Index>& candidates,
                                                 Index sparsity, Prior prior, double noise);

}  // namespace iclab

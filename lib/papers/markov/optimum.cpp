#include "papers/markov/optimum.h"

#include "papers/markov/moments.h"
#include "tasks/source.h"

namespace iclab::markov {
namespace {

// Random directions of b, after those that the blocks of X* suggest.
std::vector<Vector> starts_for(const Vector& x, Index dim, const SearchOptions& search) {
  std::vector<Vector> starts = candidates_for_b(x, dim);
  const Draw draw{.seed = search.seed, .count = search.starts};
  const Tensor normals = draw.normals(Purpose::weights, {dim + 1});
  for (Index i = 0; i < search.starts; ++i) {
    const auto b = normals.values<float>().subspan(i * (dim + 1), dim + 1);
    starts.emplace_back(b.begin(), b.end());
  }
  return starts;
}

}  // namespace

void SearchOptions::declare(Options& options) {
  options.add("starts", starts, {1, 1e5}, "random starts of the search for the best weights");
  options.add("seed", seed, kCount, "of those starts");
}

// A singular H has other minimisers than X*, and the search may have met one.
bool Optimum::is_reachable() const {
  return recovery.is_exact() ||
         (!minimiser.is_unique() &&
          risk.value(phi(best.factors)) - lower_bound() <= 1e-12 * risk.constant);
}

Optimum find_optimum(const MarkovChains& chains, const SearchOptions& search, ThreadPool& pool,
                     Progress& progress) {
  Optimum optimum;
  optimum.risk = risk_function(chains, pool, progress);
  optimum.minimiser = minimise(optimum.risk);
  const Vector& x = optimum.minimiser.x;
  optimum.recovery = recover(x, chains.dim());
  if (optimum.recovery.is_exact()) {
    optimum.best = optimum.projected = {.factors = optimum.recovery.factors, .is_proven = true};
    return optimum;
  }
  auto starts = starts_for(x, chains.dim(), search);
  optimum.projected = search_factors(Quadratic::squared_distance_from(x), starts, pool, progress);
  starts.push_back(optimum.projected.factors.b);  // so that the best is never above it
  optimum.best = search_factors(optimum.risk, starts, pool, progress);
  optimum.best.is_proven = optimum.best.is_proven || optimum.is_reachable();
  return optimum;
}

Value description_of(const MarkovChains& chains) {
  return Value::object({{"name", "markov-chains"}})
      .merge(values_of(chains))
      .merge(values_of(Sampling{}));
}

}  // namespace iclab::markov

#include "core/error.h"
#include "papers/construction.h"
#include "papers/markov/lsa_weights.h"
#include "papers/markov/moments.h"
#include "papers/markov/optimum.h"

namespace iclab::markov {
namespace {

enum class Solution { best, projected, relaxed };
Names names_of(Solution /*unused*/) { return {"best", "projected", "relaxed"}; }

void warn_if_singular(const Minimiser& minimiser) {
  if (!minimiser.is_unique()) warn(minimiser.singularity());
}

class OptimumWeights : public Construction {
  void declare(Options& options) override {
    chains_.declare(options);
    search_.declare(options);
    options.add("solution", solution_,
                "one head at lsa_minimum, one at upper_bound, or --length heads at lower_bound");
  }

  Model build() const override {
    Model model = one_layer_model(heads());
    model.task = description_of(chains_);
    return model;
  }

  std::vector<Factors> heads() const {
    ThreadPool pool(1);
    Progress silent;
    if (solution_ == Solution::relaxed) {
      const Minimiser minimiser = minimise(risk_function(chains_, pool, silent));
      warn_if_singular(minimiser);
      return one_head_per_row(minimiser.x, chains_.dim());
    }
    const Optimum optimum = find_optimum(chains_, search_, pool, silent);
    warn_if_singular(optimum.minimiser);
    return {solution_ == Solution::best ? optimum.best.factors : optimum.projected.factors};
  }

  MarkovChains chains_;
  SearchOptions search_;
  Solution solution_ = Solution::best;
};

}  // namespace
}  // namespace iclab::markov

namespace iclab {

std::unique_ptr<Construction> make_markov_optimum_construction() {
  return std::make_unique<markov::OptimumWeights>();
}

}  // namespace iclab

#include "baselines/estimator.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "core/memory.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

class FixedEstimator : public Predictor {
 public:
  explicit FixedEstimator(std::unique_ptr<Estimator> estimator)
      : estimator_(std::move(estimator)) {}
  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& pool) override {
    return predict_by_estimator(block, coverage, pool,
                                [&](Index) -> const Estimator& { return *estimator_; });
  }

 private:
  std::unique_ptr<Estimator> estimator_;
};

}  // namespace

void LinearEstimator::predict(const Examples& examples, const double* inputs,
                              std::span<double> predictions) const {
  const std::vector<double> w = fit(examples);
  for (double& prediction : predictions) {
    prediction = std::inner_product(w.begin(), w.end(), inputs, 0.0);
    inputs += examples.dim;
  }
}

ExampleWalk::ExampleWalk(const Prompt<double>& prompt) : prompt_(prompt) {
  const Index entries = prompt.dim * prompt.dim;
  require_memory(4 * sizeof(double) * static_cast<double>(entries), "a baseline",
                 "use fewer dimensions");
  examples_.dim = prompt.dim;
  examples_.x = prompt.x;
  examples_.gram.resize(entries);
  gram_sum_.resize(entries);
}

const Examples& ExampleWalk::after(Index seen, Index output) {
  const Index dim = prompt_.dim;
  const double share = 1 / static_cast<double>(seen);
  if (seen > examples_.count) {
    const Strided<const double> x{prompt_.x + examples_.count * dim, dim};
    const Strided<double> sum{gram_sum_.data(), dim};
    kernels<double>().gemm({dim, dim, seen - examples_.count, x.transposed(), x, sum, sum});
    std::ranges::transform(gram_sum_, examples_.gram.begin(),
                           [&](double entry) { return entry * share; });
    examples_.count = seen;
  }
  examples_.y.resize(seen);
  for (Index t = 0; t < seen; ++t) examples_.y[t] = prompt_.y[t * prompt_.label_dim + output];
  examples_.correlation.resize(dim);
  kernels<double>().gemm({1,
                          dim,
                          seen,
                          {examples_.y.data(), seen},
                          {prompt_.x, dim},
                          {examples_.correlation.data(), dim},
                          {},
                          share});
  return examples_;
}

void ExampleWalk::predict(const Estimator& estimator, Index seen, Index count,
                          double* predictions) {
  const Index outputs = prompt_.label_dim;
  column_.assign(count, 0);
  for (Index output = 0; output < outputs; ++output) {
    if (seen > 0) estimator.predict(after(seen, output), prompt_.x + seen * prompt_.dim, column_);
    for (Index t = 0; t < count; ++t) predictions[t * outputs + output] = column_[t];
  }
}

Predictions predict_by_estimator(const Prompts& block, Coverage coverage, ThreadPool& pool,
                                 const std::function<const Estimator&(Index)>& choose) {
  const PromptViews<double> prompts(block);
  Predictions predictions(block, coverage, block.label_dim(), false);
  const Index examples = block.positions() - block.queries();
  std::vector<const Estimator*> chosen(examples + 1);
  for (Index seen = examples; seen >= predictions.first; --seen) chosen[seen] = &choose(seen);
  pool.run(prompts.size(), [&](Index i, Index /*thread*/) {
    ExampleWalk walk(prompts[i]);
    for (Index seen = predictions.first; seen <= examples; ++seen) {
      walk.predict(*chosen[seen], seen, seen < examples ? 1 : block.queries(),
                   predictions.at(i, seen));
    }
  });
  return predictions;
}

std::unique_ptr<Predictor> as_predictor(std::unique_ptr<Estimator> estimator) {
  return std::make_unique<FixedEstimator>(std::move(estimator));
}

}  // namespace iclab

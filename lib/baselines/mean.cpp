#include <algorithm>
#include <numeric>

#include "baselines/baselines.h"

namespace iclab {
namespace {

class Mean : public Estimator {
  void predict(const Examples& examples, const double* /*inputs*/,
               std::span<double> predictions) const override {
    const double sum = std::accumulate(examples.y.begin(), examples.y.end(), 0.0);
    std::ranges::fill(predictions, sum / static_cast<double>(examples.count));
  }
};

}  // namespace

std::unique_ptr<Estimator> make_mean() { return std::make_unique<Mean>(); }

}  // namespace iclab

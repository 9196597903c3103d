#include <algorithm>

#include "baselines/baselines.h"

namespace iclab {
namespace {

// Of examples at the same distance, the earlier is nearer.
class NearestNeighbours : public Estimator {
  void declare(Options& options) override {
    options.add("neighbours", neighbours_, kSize, "examples to average over");
  }

  void predict(const Examples& examples, const double* inputs,
               std::span<double> predictions) const override {
    const Index used = std::min(neighbours_, examples.count);
    std::vector<std::pair<double, Index>> distances(examples.count);
    for (double& prediction : predictions) {
      for (Index t = 0; t < examples.count; ++t) {
        double squared = 0;
        for (Index j = 0; j < examples.dim; ++j) {
          const double gap = examples.x[t * examples.dim + j] - inputs[j];
          squared += gap * gap;
        }
        distances[t] = {squared, t};
      }
      std::ranges::partial_sort(distances, distances.begin() + used);
      double sum = 0;
      for (Index k = 0; k < used; ++k) sum += examples.y[distances[k].second];
      prediction = sum / static_cast<double>(used);
      inputs += examples.dim;
    }
  }

  Index neighbours_ = 3;
};

}  // namespace

std::unique_ptr<Estimator> make_knn() { return std::make_unique<NearestNeighbours>(); }

}  // namespace iclab

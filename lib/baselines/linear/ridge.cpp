#include "baselines/baselines.h"
#include "baselines/linear/penalised.h"
#include "math/linear_algebra.h"

namespace iclab {
namespace {

class Ridge : public PenalisedEstimator {
  double penalty_unit(const DataScale& scale) const override { return scale.x; }
  std::vector<double> fit(const Examples& examples) const override {
    return ridge_weights(examples, lambda());
  }
};

}  // namespace

std::vector<double> ridge_weights(const Examples& examples, double lambda) {
  std::vector<double> matrix = examples.gram;
  std::vector<double> w = examples.correlation;
  double smallest_entry = INFINITY;
  for (Index j = 0; j < examples.dim; ++j) {
    double& diagonal = matrix[j * (examples.dim + 1)];
    if (diagonal > 0) smallest_entry = std::min(smallest_entry, diagonal);
    diagonal += lambda;
  }
  // A penalty that is lost in rounding cannot make C invertible; the limit is least squares.
  const bool counts = lambda > 1e-12 * smallest_entry;
  if (counts && solve_positive_definite(matrix, examples.dim, w)) return w;
  return minimum_norm_solution(examples.x, examples.dim, examples.y);
}

std::unique_ptr<Estimator> make_ridge() { return std::make_unique<Ridge>(); }

}  // namespace iclab

#include "baselines/baselines.h"
#include "baselines/linear/penalised.h"

namespace iclab {
namespace {

// Cyclic coordinate descent: w_j = soft(r_j - sum over k != j of C_jk w_k, lambda) / C_jj.
class Lasso : public PenalisedEstimator {
  static constexpr int kMostSweeps = 3000;
  static constexpr double kSettled = 1e-7;  // times the largest weight, where that is below 1

  std::vector<double> fit(const Examples& examples) const override {
    const Index dim = examples.dim;
    std::vector<double> w(dim);
    std::vector<double> residual = examples.correlation;  // r - C w
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      double largest_move = 0;
      double largest_weight = 0;
      for (Index j = 0; j < dim; ++j) {
        const double* row = &examples.gram[j * dim];
        if (row[j] == 0) continue;
        const double move = soft_threshold(residual[j] + row[j] * w[j], lambda()) / row[j] - w[j];
        if (move != 0) {
          for (Index k = 0; k < dim; ++k) residual[k] -= move * row[k];
        }
        w[j] += move;
        largest_move = std::max(largest_move, std::abs(move));
        largest_weight = std::max(largest_weight, std::abs(w[j]));
      }
      if (largest_move <= kSettled * std::min(1.0, largest_weight)) break;
    }
    return w;
  }
};

}  // namespace

std::unique_ptr<Estimator> make_lasso() { return std::make_unique<Lasso>(); }

}  // namespace iclab

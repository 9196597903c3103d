// The best layer for linear regression (Ahn, Cheng, Daneshmand and Sra, arXiv 2306.00297) is one
// step of preconditioned descent: b = (0, .., 0, 1) and A = [Gamma; 0], with
//   Gamma = ((n + 1) / n Sigma + (tr Sigma + noise^2) / n I)^-1.
#include <numeric>

#include "core/error.h"
#include "math/linear_algebra.h"
#include "papers/construction.h"
#include "papers/markov/lsa_weights.h"
#include "tasks/source.h"

namespace iclab::markov {
namespace {

class RegressionWeights : public Construction {
  void declare(Options& options) override {
    options.add("dim", dim_, {1, 1024}, "numbers in an input");
    options.add("examples", examples_, kSize, "labelled points in a prompt");
    options.add("noise", noise_, {0, 1e6}, "standard deviation of the label noise");
    options.add("zeta", zeta_, {0, 1e6}, "adds zeta 11' to the input covariance");
    options.add("variances", variances_, {1e-6, 1e6},
                "its diagonal before that, for prompts of your own; unset, ones");
  }

  Model build() const override {
    if (!variances_.empty() && std::ssize(variances_) != dim_)
      throw UsageError("--variances has {} numbers, but --dim is {}", variances_.size(), dim_);
    const Vector gamma = preconditioner();
    Factors head{Vector(dim_ + 1), Vector(dim_ * (dim_ + 1))};
    head.b.back() = 1;
    for (Index j = 0; j < dim_; ++j) std::copy_n(&gamma[j * dim_], dim_, &head.a[j * (dim_ + 1)]);
    Model model = one_layer_model({&head, 1});
    if (!variances_.empty()) return model;  // no task of ours has them
    const Value task =
        Value::object({{"dim", dim_}, {"examples", examples_}, {"noise", noise_}, {"zeta", zeta_}});
    model.task = PromptSource("linear-regression", task).description();
    return model;
  }

  Vector preconditioner() const {
    const auto n = static_cast<double>(examples_);
    const Vector diagonal = variances_.empty() ? Vector(dim_, 1) : variances_;
    const double trace =
        std::accumulate(diagonal.begin(), diagonal.end(), zeta_ * static_cast<double>(dim_));
    Vector inverse(dim_ * dim_, (n + 1) / n * zeta_);
    Vector gamma(dim_ * dim_);
    for (Index j = 0; j < dim_; ++j) {
      inverse[j * dim_ + j] += ((n + 1) * diagonal[j] + trace + noise_ * noise_) / n;
      gamma[j * dim_ + j] = 1;
    }
    solve_positive_definite(inverse, dim_, gamma);  // its condition number is below n + 2
    return gamma;
  }

  Index dim_ = 5;
  Index examples_ = 20;
  double noise_ = 0;
  double zeta_ = 0;
  Vector variances_;
};

}  // namespace
}  // namespace iclab::markov

namespace iclab {

std::unique_ptr<Construction> make_regression_optimum_construction() {
  return std::make_unique<markov::RegressionWeights>();
}

}  // namespace iclab

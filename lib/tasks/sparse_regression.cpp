#include <cmath>

#include "core/error.h"
#include "tasks/regression.h"
#include "tasks/sparse_posterior.h"

namespace iclab {
namespace {

// Chen, Zhao and Zou (arXiv 2408.04532).
class SparseRegression : public Task {
  void declare(Options& options) override {
    regression_.declare(options);
    options.add("sparsity", sparsity_, kSize, "nonzero entries of w, on a uniform support");
    options.add("prior", prior_, "those entries: N(0, 1), or +-1/sqrt(sparsity)");
  }

  void prepare(Index /*world_seed*/, const Value& /*facts*/) override {
    if (sparsity_ <= regression_.dim) return;
    throw UsageError("--sparsity {} is more than --dim {}", sparsity_, regression_.dim);
  }

  double bytes_per_prompt() const override { return regression_.bytes_per_prompt(); }

  Record draw(const Draw& draw) const override {
    const Tensor normals = draw.normals(Purpose::teacher, {sparsity_});
    const float* normal = normals.values<float>().data();
    const float sign_size = 1 / std::sqrt(static_cast<float>(sparsity_));
    const Tensor w = Tensor::zeros(DType::f32, {draw.count, regression_.dim});
    std::vector<Index> support(sparsity_);
    for (Index i = 0; i < draw.count; ++i) {
      Random(draw.streams(Purpose::choices), i).draw_distinct(regression_.dim, support);
      for (const Index j : support) {
        w.values<float>()[i * regression_.dim + j] =
            prior_ == Prior::gauss ? *normal : std::copysign(sign_size, *normal);
        ++normal;
      }
    }
    return regression_.draw(draw, w);
  }

  std::unique_ptr<Predictor> bayes() const override {
    return as_predictor(
        make_sparse_posterior(regression_.dim, sparsity_, prior_, regression_.noise));
  }

  Regression regression_{.dim = 16, .examples = 10, .noise = 0.1};
  Index sparsity_ = 4;
  Prior prior_ = Prior::gauss;
};

}  // namespace

std::unique_ptr<Task> make_sparse_regression() { return std::make_unique<SparseRegression>(); }

}  // namespace iclab

#include <algorithm>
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
    options.add("support", allowed_, kSizeOrZero,
                "the coordinates, from 0, to which the support is confined; unset, all");
    options.add("prior", prior_, "those entries: N(0, 1), or +-1/sqrt(sparsity)");
  }

  void prepare(Index /*world_seed*/, const Value& /*facts*/) override {
    candidates_ = allowed_;
    std::ranges::sort(candidates_);
    if (std::ranges::adjacent_find(candidates_) != candidates_.end() ||
        (!allowed_.empty() && candidates_.back() >= regression_.dim)) {
      throw UsageError("--support must list different coordinates within 0..{}",
                       regression_.dim - 1);
    }
    for (Index j = 0; allowed_.empty() && j < regression_.dim; ++j) candidates_.push_back(j);
    if (sparsity_ <= std::ssize(candidates_)) return;
    throw UsageError("--sparsity {} is more than the {} coordinates of --{}", sparsity_,
                     candidates_.size(), allowed_.empty() ? "dim" : "support");
  }

  double bytes_per_prompt() const override { return regression_.bytes_per_prompt(); }

  Record draw(const Draw& draw) const override {
    const Tensor normals = draw.normals(Purpose::teacher, {sparsity_});
    const float* normal = normals.values<float>().data();
    const float sign_size = 1 / std::sqrt(static_cast<float>(sparsity_));
    const Tensor w = Tensor::zeros(DType::f32, {draw.count, regression_.dim});
    std::vector<Index> support(sparsity_);
    for (Index i = 0; i < draw.count; ++i) {
      Random(draw.streams(Purpose::choices), i).draw_distinct(std::ssize(candidates_), support);
      for (const Index j : support) {
        w.values<float>()[i * regression_.dim + candidates_[j]] =
            prior_ == Prior::gauss ? *normal : std::copysign(sign_size, *normal);
        ++normal;
      }
    }
    return regression_.draw(draw, w);
  }

  std::unique_ptr<Predictor> bayes() const override {
    return as_predictor(make_sparse_posterior(candidates_, sparsity_, prior_, regression_.noise));
  }

  Regression regression_{.dim = 16, .examples = 10, .noise = 0.1};
  Index sparsity_ = 4;
  Prior prior_ = Prior::gauss;
  std::vector<Index> allowed_;
  std::vector<Index> candidates_;
};

}  // namespace

std::unique_ptr<Task> make_sparse_regression() { return std::make_unique<SparseRegression>(); }

}  // namespace iclab

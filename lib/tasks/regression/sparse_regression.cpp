#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "tasks/regression/function_class.h"
#include "tasks/regression/sparse_posterior.h"

namespace iclab {
namespace {

// Chen, Zhao and Zou (arXiv 2408.04532).
class SparseRegression : public FunctionClass {
 public:
  SparseRegression() : FunctionClass(16, 10, 0.1) {}

 private:
  void declare_class(Options& options) override {
    options.add("sparsity", sparsity_, kSize, "nonzero entries of w, on a uniform support");
    options.add("support", allowed_, kSizeOrZero,
                "the coordinates, from 0, to which the support is confined; unset, all");
    options.add("prior", prior_, "those entries: N(0, 1), or +-1/sqrt(sparsity)");
  }

  void prepare_class() override {
    candidates_ = allowed_;
    std::ranges::sort(candidates_);
    if (std::ranges::adjacent_find(candidates_) != candidates_.end() ||
        (!allowed_.empty() && candidates_.back() >= dim())) {
      throw UsageError("--support must list different coordinates within 0..{}", dim() - 1);
    }
    for (Index j = 0; allowed_.empty() && j < dim(); ++j) candidates_.push_back(j);
    if (sparsity_ <= std::ssize(candidates_)) return;
    throw UsageError("--sparsity {} is more than the {} coordinates of --{}", sparsity_,
                     candidates_.size(), allowed_.empty() ? "dim" : "support");
  }

  // A curriculum confines the support to its active coordinates, as far as they are enough.
  Tensor functions(const Draw& draw, Index active_dim) const override {
    const Index active = std::ranges::lower_bound(candidates_, active_dim) - candidates_.begin();
    const Tensor normals = draw.normals(Purpose::teacher, {sparsity_});
    const float* normal = normals.values<float>().data();
    const float sign_size = 1 / std::sqrt(static_cast<float>(sparsity_));
    Tensor w = Tensor::zeros(DType::f32, {draw.count, dim()});
    std::vector<Index> support(sparsity_);
    for (Index i = 0; i < draw.count; ++i) {
      Random(draw.streams(Purpose::choices), i).draw_distinct(std::max(active, sparsity_), support);
      for (const Index j : support) {
        w.values<float>()[i * dim() + candidates_[j]] =
            prior_ == Prior::gauss ? *normal : std::copysign(sign_size, *normal);
        ++normal;
      }
    }
    return w;
  }

  void evaluate(const float* w, const float* x, Index points, float* y) const override {
    linear_labels(w, x, dim(), points, y);
  }

  std::unique_ptr<Estimator> posterior(double noise) const override {
    return make_sparse_posterior(candidates_, sparsity_, prior_, noise);
  }

  Index sparsity_ = 4;
  Prior prior_ = Prior::gauss;
  std::vector<Index> allowed_;
  std::vector<Index> candidates_;
};

}  // namespace

std::unique_ptr<Task> make_sparse_regression() { return std::make_unique<SparseRegression>(); }

}  // namespace iclab

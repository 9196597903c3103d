#pragma once

#include "papers/dual_model/edits/common.h"

namespace iclab {

// Estimates exp(q.k) by positive random features, whose directions are drawn once and not trained.
class RandomFeatures : public AttentionEdit {
 public:
  void declare(Options& options) override;
  bool is_on() const override { return count.has_value(); }
  std::vector<std::string> amend(AttentionEdit& changes) override;
  void attach(const Scope& scope, const AttentionSpec& spec, Index width) override;
  Var scores(Pass& pass, const MaskPlan& plan, Var q, Var k) const override;
  Index numbers_per_head(const AttentionSpec& /*spec*/, Index /*keys*/) const override {
    return 6 * *count;
  }

  std::optional<Index> count;

 private:
  Index directions_ = 0;
  double scale_ = 1;
};

}  // namespace iclab

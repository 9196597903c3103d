#pragma once

#include "papers/dual_model/edits/common.h"

namespace iclab {

enum class AlphaForm { self, self_undivided, dual };
inline Names names_of(AlphaForm /*unused*/) { return {"self", "self-undivided", "dual"}; }

// Regularised attention. A token that is not among its own keys keeps its row.
//   self            (A - alpha I) / (1 - alpha)
//   self-undivided  A - alpha I
//   dual            A, with the keys of the query side times 1 - alpha
class Regulariser : public AttentionEdit {
 public:
  void declare(Options& options) override;
  bool is_on() const override { return alpha.has_value(); }
  void resolve() override;
  void attach(const Scope& scope, const AttentionSpec& spec, Index width) override;
  Var pattern(Pass& pass, const MaskPlan& plan, Var scores, Var pattern) const override;
  Index numbers_per_head(const AttentionSpec& /*spec*/, Index /*keys*/) const override { return 0; }

  std::optional<double> alpha;
  std::optional<AlphaForm> form;
};

}  // namespace iclab

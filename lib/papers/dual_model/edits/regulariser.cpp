#include "papers/dual_model/edits/regulariser.h"

namespace iclab {

void Regulariser::declare(Options& options) {
  options.add("alpha", alpha, kEditStrength, "regularise softmax attention with this strength");
  options.add("alpha-form", form,
              "(A - alpha I) / (1 - alpha), as when unset; A - alpha I; or query-side keys times "
              "1 - alpha");
}

void Regulariser::resolve() {
  settle(form, AlphaForm::self, is_on(), "alpha-form", "--alpha");
  if (alpha == 1 && form == AlphaForm::self) {
    throw UsageError(
        "--alpha 1 would divide the pattern by 1 - alpha = 0; choose another, or --alpha-form "
        "self-undivided");
  }
}

void Regulariser::attach(const Scope& /*scope*/, const AttentionSpec& spec, Index /*width*/) {
  if (form != AlphaForm::dual || spec.mask != Mask::labelled) return;
  throw UsageError(
      "--alpha-form dual weakens the query-side keys, and the mask 'labelled' has none; use "
      "--mask prefix");
}

Var Regulariser::pattern(Pass& pass, const MaskPlan& plan, Var /*scores*/, Var pattern) const {
  const double divided = form == AlphaForm::self ? 1 / (1 - *alpha) : 1;
  const auto edits = pass.tape.array<RowEdit>(pattern->rows);
  plan.for_score_rows([&](Index row, const TokenLayout& layout, Index token) {
    const QuerySide side = query_side(plan.request.mask, layout, token);
    const Index keys = key_count(plan.request.mask, layout);
    if (form == AlphaForm::dual) {
      edits[row] = {.first = side.first, .end = side.end, .factor = 1 - *alpha};
    } else if (token < keys) {
      edits[row] = {.end = keys, .factor = divided, .shifted = token, .shift = -*alpha * divided};
    } else {
      edits[row] = {};
    }
  });
  return edit_rows(pass.tape, pattern, edits);
}

AnyAttentionEdit make_regulariser() { return Regulariser(); }

}  // namespace iclab

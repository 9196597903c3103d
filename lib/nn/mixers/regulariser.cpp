#include "nn/mixers/regulariser.h"

namespace iclab {

template <class T>
Var<T> regularised(Pass<T>& pass, const MaskPlan& plan, const Modifications& spec, Var<T> pattern) {
  const auto alpha = static_cast<T>(*spec.alpha);
  const T divided = spec.alpha_form == AlphaForm::self ? 1 / (1 - alpha) : 1;
  const auto edits = pass.template array<RowEdit<T>>(pattern->rows);
  plan.for_score_rows([&](Index row, const TokenLayout& layout, Index token) {
    const KeyRange side = query_side(plan.mask, layout, token);
    const Index keys = key_count(plan.mask, layout);
    if (spec.alpha_form == AlphaForm::dual) {
      edits[row] = {.first = side.first, .end = side.end, .factor = 1 - alpha};
    } else if (token < keys) {
      edits[row] = {.end = keys, .factor = divided, .shifted = token, .shift = -alpha * divided};
    } else {
      edits[row] = {};
    }
  });
  return edit_rows<T>(pass.tape, pattern, edits);
}

ICLAB_FOR_BOTH_TYPES(regularised);

}  // namespace iclab

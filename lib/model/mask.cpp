#include "model/mask.h"

#include <numeric>

namespace iclab {

// Rows of scores are then whole vectors for AVX2, whose partial loads and stores are slow.
constexpr Index kScorePadding = 8;

Index key_count(Mask mask, const TokenLayout& layout) {
  return mask == Mask::labelled ? layout.labelled_tokens() : layout.tokens();
}

Sight sight_of(Mask mask, const TokenLayout& layout, Index row) {
  const Index labelled = layout.labelled_tokens();
  if (mask == Mask::full || mask == Mask::labelled)
    return {key_count(mask, layout), key_count(mask, layout)};
  if (mask == Mask::prefix && row < labelled) return {labelled, labelled};
  return {layout.separates_queries() && row > labelled ? labelled : row + 1, row + 1};
}

template <class T>
MaskPlan plan_mask(const Pass<T>& pass, const EncoderSpec& encoder, Mask mask, Index heads) {
  const Index rows = pass.row_count();
  const auto segments = pass.template array<Segment>(std::ssize(pass.rows));
  const auto key_rows = pass.template array<Index>(rows);
  MaskPlan plan{.shape = {segments, heads, 0},
                .key_rows = {},
                .selects_keys = mask == Mask::labelled,
                .prefix = pass.template array<std::int32_t>(heads * rows),
                .visible = pass.template array<std::int32_t>(heads * rows)};
  Index keys_so_far = 0;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const TokenLayout layout(encoder, pass.prompts[i]);
    const Segment& s = segments[i] = {pass.rows[i].first_query, layout.tokens(), keys_so_far,
                                      key_count(mask, layout)};
    std::iota(key_rows.begin() + s.first_key, key_rows.begin() + s.first_key + s.keys,
              s.first_query);
    keys_so_far += s.keys;
    plan.shape.score_width = std::max(plan.shape.score_width, round_up(s.keys, kScorePadding));
    for (Index row = 0; row < s.queries; ++row) {
      const Sight sight = sight_of(mask, layout, row);
      plan.has_gaps = plan.has_gaps || sight.prefix < sight.visible;
      for (Index head = 0; head < heads; ++head) {
        const Index score_row = heads * s.first_query + head * s.queries + row;
        plan.prefix[score_row] = static_cast<std::int32_t>(sight.prefix);
        plan.visible[score_row] = static_cast<std::int32_t>(sight.visible);
      }
    }
  }
  plan.key_rows = key_rows.first(keys_so_far);
  return plan;
}

ICLAB_FOR_BOTH_TYPES(plan_mask);

}  // namespace iclab

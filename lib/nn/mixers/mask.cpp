#include "nn/mixers/mask.h"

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

bool has_fixed_sides(Mask mask, const TokenLayout& layout) {
  return mask != Mask::causal && layout.has_examples();
}

KeyRange query_side(Mask mask, const TokenLayout& layout, Index row) {
  if (!has_fixed_sides(mask, layout)) return {row, row + 1};
  return {layout.labelled_tokens(), sight_of(mask, layout, row).visible};
}

template <class T>
MaskPlan plan_mask(const Pass<T>& pass, const EncoderSpec& encoder, Mask mask, Index heads,
                   std::span<const Index> asking) {
  const Index rows = asking.empty() ? pass.row_count() : std::ssize(asking);
  const auto segments = pass.template array<Segment>(std::ssize(pass.rows));
  const auto key_rows = pass.template array<Index>(pass.row_count());
  MaskPlan plan{.mask = mask,
                .shape = {segments, heads, 0},
                .layouts = pass.template array<TokenLayout>(std::ssize(segments)),
                .key_rows = {},
                .tokens = pass.template array<Index>(rows),
                .prefix = pass.template array<std::int32_t>(heads * rows),
                .visible = pass.template array<std::int32_t>(heads * rows)};
  Index asked = 0;
  Index keys = 0;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const TokenLayout& layout = plan.layouts[i] = TokenLayout(encoder, pass.prompts[i]);
    const Index first_row = pass.rows[i].first_query;
    Segment& s = segments[i] = {asked, 0, keys, key_count(mask, layout)};
    for (; asked < rows; ++asked, ++s.queries) {
      plan.tokens[asked] = (asking.empty() ? asked : asking[asked]) - first_row;
      if (plan.tokens[asked] >= layout.tokens()) break;
    }
    std::iota(key_rows.begin() + keys, key_rows.begin() + keys + s.keys, first_row);
    keys += s.keys;
    plan.shape.score_width = std::max(plan.shape.score_width, round_up(s.keys, kScorePadding));
    for (Index query = 0; query < s.queries; ++query) {
      const Sight sight = sight_of(mask, layout, plan.tokens[s.first_query + query]);
      plan.has_gaps = plan.has_gaps || sight.prefix < sight.visible;
      for (Index head = 0; head < heads; ++head) {
        const Index score_row = heads * s.first_query + head * s.queries + query;
        plan.prefix[score_row] = static_cast<std::int32_t>(sight.prefix);
        plan.visible[score_row] = static_cast<std::int32_t>(sight.visible);
      }
    }
  }
  plan.key_rows = key_rows.first(keys);
  return plan;
}

ICLAB_FOR_BOTH_TYPES(plan_mask);

}  // namespace iclab

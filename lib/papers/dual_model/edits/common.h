#pragma once

#include <optional>

#include "core/error.h"
#include "nn/mixers/mask.h"

// What the dual-model paper's modifications of attention share. docs/dual-model.md has the
// formulas.
namespace iclab {

inline constexpr Range kEditStrength{-1e6, 1e6};

// Gives an option its default where it applies, and refuses it elsewhere.
template <class Field>
void settle(std::optional<Field>& field, Field fallback, bool applies, std::string_view name,
            std::string_view condition) {
  if (field && !applies) throw UsageError("--{} applies only with {}", name, condition);
  if (applies) field = field.value_or(fallback);
}

inline void require_keys(const AttentionSpec& spec) {
  if (spec.scores != Scores::learned) return;
  throw UsageError(
      "its scores are a learned matrix, so it has no keys for --features or --augment");
}

// A token's keys are either demonstrations or on the query side. The sides are fixed where the
// demonstrations are the examples. Under a causal mask, and in token prompts, every token is a
// query, and all the other keys that it sees are its demonstrations.
inline bool has_fixed_sides(Mask mask, const TokenLayout& layout) {
  return mask != Mask::causal && layout.has_examples();
}

struct QuerySide {
  Index first;
  Index end;
};

inline QuerySide query_side(Mask mask, const TokenLayout& layout, Index token) {
  if (!has_fixed_sides(mask, layout)) return {token, token + 1};
  return {layout.labelled_tokens(), key_range(mask, layout, token).visible};
}

}  // namespace iclab

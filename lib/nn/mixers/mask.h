#pragma once

#include <cstdint>
#include <span>

#include "nn/pass.h"
#include "nn/token_layout.h"

namespace iclab {

// A token sees the first `prefix` keys and key `visible` - 1; mostly the two are equal.
struct Sight {
  Index prefix;
  Index visible;

  Index key_count() const { return std::min(prefix + 1, visible); }

  template <class Visit>
  void for_keys(const Visit& visit) const {
    for (Index key = 0; key < prefix; ++key) visit(key);
    if (visible > prefix) visit(visible - 1);
  }
};
Sight sight_of(Mask mask, const TokenLayout& layout, Index row);
Index key_count(Mask mask, const TokenLayout& layout);

// A token's keys are either demonstrations or on the query side. The sides are fixed where the
// demonstrations are the examples. Under a causal mask, and in token prompts, every token is a
// query, and all the other keys that it sees are its demonstrations.
struct KeyRange {
  Index first;
  Index end;
};
bool has_fixed_sides(Mask mask, const TokenLayout& layout);
KeyRange query_side(Mask mask, const TokenLayout& layout, Index row);

// A mask spelt out for the prompts of one pass.
struct MaskPlan {
  Mask mask = Mask::full;
  AttentionShape shape;
  std::span<TokenLayout> layouts;   // for each prompt
  std::span<const Index> key_rows;  // the rows that are keys
  std::span<Index> tokens;          // for each row that asks, its place in its prompt
  std::span<std::int32_t> prefix;   // for each row of scores
  std::span<std::int32_t> visible;
  bool has_gaps = false;

  // Calls visit(row of scores, its prompt's layout, its token).
  template <class Visit>
  void for_score_rows(const Visit& visit) const {
    Index row = 0;
    for (std::size_t i = 0; i < layouts.size(); ++i) {
      for (Index head = 0; head < shape.heads; ++head) {
        for (const Index token :
             tokens.subspan(shape.prompts[i].first_query, shape.prompts[i].queries))
          visit(row++, layouts[i], token);
      }
    }
  }
};

// Only the rows in `asking`, which ascend, get scores; all do if it is empty.
template <class T>
MaskPlan plan_mask(const Pass<T>& pass, const EncoderSpec& encoder, Mask mask, Index heads,
                   std::span<const Index> asking = {});

}  // namespace iclab

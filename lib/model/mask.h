#pragma once

#include <cstdint>
#include <span>

#include "model/pass.h"
#include "model/token_layout.h"

namespace iclab {

// A token sees the first `prefix` keys and key `visible` - 1; mostly the two are equal.
struct Sight {
  Index prefix;
  Index visible;
};
Sight sight_of(Mask mask, const TokenLayout& layout, Index row);
Index key_count(Mask mask, const TokenLayout& layout);

// A mask spelt out for the prompts of one pass.
struct MaskPlan {
  AttentionShape shape;
  std::span<const Index> key_rows;  // the tokens that are keys, where `selects_keys`
  bool selects_keys = false;
  std::span<std::int32_t> prefix;  // for each row of scores
  std::span<std::int32_t> visible;
  bool has_gaps = false;
};

template <class T>
MaskPlan plan_mask(const Pass<T>& pass, const EncoderSpec& encoder, Mask mask, Index heads);

}  // namespace iclab

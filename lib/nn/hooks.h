#pragma once

#include <string>

#include "autodiff/attention_ops.h"

namespace iclab {

// A named activation. The names are TransformerLens's.
struct HookPoint {
  // tokens: [tokens, width] for each prompt; keys: the same over the tokens that are keys;
  // scores: [heads * tokens, keys].
  enum class Rows { tokens, keys, scores };

  std::string name;
  Rows rows = Rows::tokens;
  Index width = 0;  // of a row; 0 for scores, where the prompt decides
  Index heads = 0;  // 0 where the activation is not split by head
  Index block = 0;  // -1 in the encoder
};

// One prompt's part of an activation.
template <class T>
struct Slab {
  T* data;
  Index rows;
  Index cols;
  Index stride;

  std::span<T> row(Index r) const { return {data + r * stride, static_cast<std::size_t>(cols)}; }
};

// Caching, ablation and patching are all this: look at an activation, and perhaps change it.
template <class T>
class Hooks {
 public:
  virtual ~Hooks() = default;
  virtual bool wants(const HookPoint& point) const = 0;
  // `prompt` counts within the pass. The network goes on from whatever is left in the slab.
  virtual void visit(const HookPoint& point, Index prompt, const Slab<T>& slab) = 0;
};

}  // namespace iclab

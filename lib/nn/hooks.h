#pragma once

#include <string>

#include "autodiff/attention_ops.h"
#include "nn/mixers/attention_spec.h"

namespace iclab {

// A named activation. The names are TransformerLens's.
struct HookPoint {
  // For each prompt, tokens: [tokens, width]; keys: the same over the tokens that are keys;
  // scores: [heads * tokens, keys].
  enum class Rows { tokens, keys, scores };

  std::string name;
  Rows rows = Rows::tokens;
  Index width = 0;             // of a row; 0 for scores, where the prompt decides
  Index heads = 0;             // 0 where the activation is not split by head
  Index block = 0;             // -1 in the encoder
  Mask mask = Mask::full;      // which says which tokens are keys
  Index window = 0;            // of attention; 0 for none
  bool is_on_request = false;  // it is not listed, and only a pattern with its name finds it
  Index number = -1;           // in the order of the forward pass
};

// Where one prompt's part of an activation lies among its entries.
struct Slab {
  Index offset;
  Index rows;
  Index cols;
  Index stride;
  Index past = 0;  // earlier tokens of the prompt, which are in the state and have no row

  Index row_offset(Index row) const { return offset + row * stride; }
};

// Reading, ablating, patching and attributing all happen here. A hook is made of the tape's
// operations, such as edit_entries and watch, so gradients flow through it.
class Hooks {
 public:
  virtual ~Hooks() = default;
  virtual bool wants(const HookPoint& point) const = 0;
  // False if it wants no point of this block.
  virtual bool reaches(Index /*block*/) const { return true; }
  // The activation, if an earlier run has it and the network need not compute it. Only the points
  // that a mixer names in `resumable_at` are asked for.
  virtual Var known(const HookPoint& /*point*/) const { return nullptr; }
  // The network goes on from the result, which may be x. There is a slab for each prompt of the
  // pass.
  virtual Var apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) = 0;
  // Whether a backward pass will follow, for which the activations must then be kept.
  virtual bool needs_gradients() const { return false; }
};

}  // namespace iclab

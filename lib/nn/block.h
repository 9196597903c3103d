#pragma once

#include <optional>

#include "nn/mixers/attention.h"

namespace iclab {

class Mlp {
 public:
  Mlp(const Scope& scope, const MlpSpec& spec, Index width);
  template <class T>
  Var<T> forward(Pass<T>& pass, Var<T> x) const {
    return finish(pass, up_.forward(pass, x));
  }

  const Projection& up() const { return up_; }
  // What follows `up`.
  template <class T>
  Var<T> finish(Pass<T>& pass, Var<T> x) const;

 private:
  Activation activation_;
  Projection up_, down_;
  HookPoint pre_hook_, post_hook_;
};

// How a sublayer joins the residual stream.
struct Wires {
  Wires() = default;
  Wires(const Scope& norm_scope, Wiring wiring, Index in, Index out);

  Norm before, after;
  Dropout dropout;
  bool skips = true;
};

// Attention and then an MLP; either may be absent.
class Block {
 public:
  Block(const Scope& scope, const BlockSpec& spec, const EncoderSpec& encoder, Index width);

  // x: [tokens of all prompts, width]. A pass without hooks may name the only rows that it wants.
  template <class T>
  Var<T> forward(Pass<T>& pass, Var<T> x, std::span<const Index> wanted = {}) const;

  // The same without gradients, into a matrix that has room and may be x. All else is given back to
  // the arena, so that the next block works in memory that is still in the cache.
  template <class T>
  Var<T> forward_into(Pass<T>& pass, Var<T> x, Var<T> result) const {
    const auto mark = pass.tape.arena().mark();
    const Var<T> y = forward(pass, x);
    if (y != result) std::copy_n(y->value, y->size(), result->value);
    result->cols = output_width_;
    pass.tape.arena().rewind(mark);
    return result;
  }

  Index output_width() const { return output_width_; }
  const Attention& attention() const { return attention_.value(); }
  const Mlp& mlp() const { return mlp_.value(); }

 private:
  std::optional<Attention> attention_;
  std::optional<Mlp> mlp_;
  Wires attention_wires_, mlp_wires_;
  Index output_width_;
  struct {
    HookPoint resid_pre, attn_out, resid_mid, mlp_out, resid_post;
  } hooks_;
};

}  // namespace iclab

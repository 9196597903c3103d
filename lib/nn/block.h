#pragma once

#include <optional>

#include "nn/dropout.h"
#include "nn/mixers/mixer.h"
#include "nn/mlp.h"
#include "nn/norm.h"

namespace iclab {

// How a sublayer f joins the residual stream: after(x + dropout(f(before(x)))). At most one of the
// two norms is there.
struct Residual {
  Residual() = default;
  Residual(const Scope& norm_scope, const ResidualSpec& spec, Dropout::Site site, Index in,
           Index out);

  Norm before, after;
  Dropout dropout;
  bool skips = true;
};

// A mixer and then an MLP, or the two side by side. Either may be absent.
class Block {
 public:
  Block(const Scope& scope, const BlockSpec& spec, Index width);

  // From now on the block's input is final_norm(x) + the pass's embedded tokens.
  void begin_loop(const Norm& final_norm) { loop_norm_ = final_norm; }

  // x: [tokens of all prompts, width]. A pass without hooks in this block may name the only rows
  // that it wants.
  Var forward(Pass& pass, Var x, std::span<const Index> rows = {}) const;

  // The same where no backward pass follows, into a matrix that has room and may be x. All else is
  // given back to the tape, so that the next block works in memory that is still in the cache.
  Var forward_into(const Pass& pass, Var x, Var result) const;
  // Like forward_into, but it allocates the result.
  Var forward_and_free(const Pass& pass, Var x) const {
    return forward_into(pass, x, pass.tape.result(x->rows, output_width_));
  }

  Index output_width() const { return output_width_; }
  const Mixer& mixer() const { return *mixer_; }
  const HookPoint* resumable_at() const { return mixer_ ? mixer_->resumable_at() : nullptr; }
  const Mlp& mlp() const { return mlp_.value(); }

 private:
  std::unique_ptr<Mixer> mixer_;
  std::optional<Mlp> mlp_;
  std::optional<Norm> loop_norm_;
  Residual mixer_residual_, mlp_residual_;
  Index output_width_;
  bool is_parallel_;
  struct {
    HookPoint resid_pre, attn_in, attn_out, resid_mid, mlp_in, mlp_out, resid_post;
  } hooks_;
};

}  // namespace iclab

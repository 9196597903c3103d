#include "nn/block.h"

#include "core/error.h"

namespace iclab {

Residual::Residual(const Scope& norm_scope, const ResidualSpec& spec, Dropout::Site site, Index in,
                   Index out)
    : dropout(norm_scope, site, spec.dropout), skips(spec.wiring != Wiring::no_skip) {
  if (skips && in != out) throw UsageError("a skip connection joins the widths {} and {}", in, out);
  if (spec.wiring == Wiring::pre_norm) before = Norm(norm_scope, in);
  if (spec.wiring == Wiring::post_norm) after = Norm(norm_scope, out);
}

// Every mixer's weights and hooks are named `attn`, so that one glob or script fits all models.
Block::Block(const Scope& scope, const BlockSpec& spec, Index width)
    : output_width_(spec.mlp.hidden > 0 ? spec.mlp.outputs : width), is_parallel_(spec.parallel) {
  const auto only_adds = [](const ResidualSpec& residual) {
    return residual.wiring == Wiring::skip || residual.wiring == Wiring::pre_norm;
  };
  if (spec.parallel && !(only_adds(spec.mixer_residual) && only_adds(spec.mlp_residual)))
    throw UsageError("a parallel residual needs skip connections, with no norm after them");
  const auto input_hook = [&](const char* name) {
    return scope.add_hook({.name = name, .width = width, .is_on_request = true});
  };
  hooks_.resid_pre = scope.add_hook("hook_resid_pre", width);
  if (spec.mixer) {
    mixer_residual_ = Residual(scope.inside("attn_norm"), spec.mixer_residual,
                               Dropout::Site::first_sublayer, width, width);
    hooks_.attn_in = input_hook("hook_attn_in");
    mixer_ = spec.mixer->build(scope.inside("attn"), width);
    hooks_.attn_out = scope.add_hook("hook_attn_out", width);
    hooks_.resid_mid = scope.add_hook("hook_resid_mid", width);
  }
  if (spec.mlp.hidden > 0) {
    mlp_residual_ = Residual(scope.inside("mlp_norm"), spec.mlp_residual,
                             Dropout::Site::second_sublayer, width, output_width_);
    hooks_.mlp_in = input_hook("hook_mlp_in");
    mlp_.emplace(scope.inside("mlp"), spec.mlp, width);
    hooks_.mlp_out = scope.add_hook("hook_mlp_out", output_width_);
  }
  hooks_.resid_post = scope.add_hook("hook_resid_post", output_width_);
}

Var Block::forward(Pass& pass, Var x, std::span<const Index> rows) const {
  // A sublayer adds the stream itself, in its last product, unless its own output is needed.
  const auto joined = [&](const Residual& residual, const HookPoint& out_hook,
                          const auto& sublayer) {
    if (!pass.is_hooked(out_hook) && !residual.dropout.acts_in(pass))
      return sublayer(residual.skips ? x : nullptr);
    const Var out = residual.dropout.forward(pass, pass.hook(out_hook, sublayer(nullptr)), rows);
    return residual.skips ? add(pass.tape, x, out) : out;
  };
  if (loop_norm_)
    x = add(pass.tape, x == pass.normed ? x : loop_norm_->forward(pass, x), pass.embedded);
  const Var all_rows = pass.hook(hooks_.resid_pre, x);
  x = rows.empty() ? all_rows : gather_rows(pass.tape, all_rows, rows);
  const Var input = x;
  if (mixer_) {
    pass.mixer_input = {pass.hook(hooks_.attn_in, all_rows), &mixer_residual_.before};
    const Var in = mixer_residual_.before.forward(pass, pass.mixer_input.stream);
    const auto mix = [&](Var stream) { return mixer_->forward_rows(pass, in, rows, stream); };
    // Hooked before a post-norm, so that resid_mid = resid_pre + attn_out in every architecture.
    x = pass.hook(hooks_.resid_mid, joined(mixer_residual_, hooks_.attn_out, mix));
    x = mixer_residual_.after.forward(pass, x);
  }
  if (mlp_) {
    const Var in =
        mlp_residual_.before.forward(pass, pass.hook(hooks_.mlp_in, is_parallel_ ? input : x));
    const auto feed = [&](Var stream) { return mlp_->forward(pass, in, stream); };
    x = mlp_residual_.after.forward(pass, joined(mlp_residual_, hooks_.mlp_out, feed));
  }
  return pass.hook(hooks_.resid_post, x);
}

Var Block::forward_into(const Pass& pass, Var x, Var result) const {
  const Tape::Mark mark = pass.tape.mark();
  Pass own = pass;  // a copy, since the rewind frees any mask plan that is stored in it
  const Var y = forward(own, x);
  if (y != result) pass.tape.run(op::Copy{y->size(), y->value, result->value});
  result->cols = output_width_;
  pass.tape.rewind(mark);
  return result;
}

}  // namespace iclab

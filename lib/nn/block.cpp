#include "nn/block.h"

#include "core/error.h"

namespace iclab {

Mlp::Mlp(const Scope& scope, const MlpSpec& spec, Index width)
    : activation_(spec.activation),
      up_(scope.inside("up"), width, spec.hidden, Role::weight, true),
      down_(scope.inside("down"), spec.hidden, spec.outputs, Role::output, true),
      pre_hook_(scope.add_hook("hook_pre", spec.hidden)),
      post_hook_(scope.add_hook("hook_post", spec.hidden)) {}

template <class T>
Var<T> Mlp::finish(Pass<T>& pass, Var<T> x) const {
  x = pass.hook(pre_hook_, x);
  const auto form = activation_ == Activation::exact_gelu ? GeluForm::exact : GeluForm::by_tanh;
  x = pass.hook(post_hook_,
                activation_ == Activation::relu ? relu(pass.tape, x) : gelu(pass.tape, x, form));
  return down_.forward(pass, x);
}

Wires::Wires(const Scope& norm_scope, Wiring wiring, Index in, Index out)
    : skips(wiring != Wiring::no_skip) {
  if (skips && in != out) throw UsageError("a skip connection joins the widths {} and {}", in, out);
  if (wiring == Wiring::pre_norm) before = Norm(norm_scope, in);
  if (wiring == Wiring::post_norm) after = Norm(norm_scope, out);
}

Block::Block(const Scope& scope, const BlockSpec& spec, const EncoderSpec& encoder, Index width)
    : output_width_(spec.mlp.hidden > 0 ? spec.mlp.outputs : width) {
  hooks_.resid_pre = scope.add_hook("hook_resid_pre", width);
  if (spec.attention.heads > 0) {
    attention_wires_ = Wires(scope.inside("attn_norm"), spec.attention.wiring, width, width);
    attention_wires_.dropout =
        Dropout(scope, Dropout::Site::first_sublayer, spec.attention.dropout);
    attention_.emplace(scope.inside("attn"), spec.attention, encoder, width);
    hooks_.attn_out = scope.add_hook("hook_attn_out", width);
    hooks_.resid_mid = scope.add_hook("hook_resid_mid", width);
  }
  if (spec.mlp.hidden > 0) {
    mlp_wires_ = Wires(scope.inside("mlp_norm"), spec.mlp.wiring, width, output_width_);
    mlp_wires_.dropout = Dropout(scope, Dropout::Site::second_sublayer, spec.mlp.dropout);
    mlp_.emplace(scope.inside("mlp"), spec.mlp, width);
    hooks_.mlp_out = scope.add_hook("hook_mlp_out", output_width_);
  }
  hooks_.resid_post = scope.add_hook("hook_resid_post", output_width_);
}

template <class T>
Var<T> Block::forward(Pass<T>& pass, Var<T> x, std::span<const Index> wanted) const {
  const auto joined = [&](const Wires& wires, const HookPoint& out_hook, Var<T> out) {
    out = wires.dropout.forward(pass, pass.hook(out_hook, out), wanted);
    return wires.skips ? add(pass.tape, x, out) : out;
  };
  const Var<T> all_rows = pass.hook(hooks_.resid_pre, x);
  x = wanted.empty() ? all_rows : gather_rows(pass.tape, all_rows, wanted);
  if (attention_) {
    const Var<T> out =
        attention_->forward(pass, attention_wires_.before.forward(pass, all_rows), wanted);
    // Hooked before a post-norm, so that resid_mid = resid_pre + attn_out in every architecture.
    x = pass.hook(hooks_.resid_mid, joined(attention_wires_, hooks_.attn_out, out));
    x = attention_wires_.after.forward(pass, x);
  }
  if (mlp_) {
    const Var<T> out = mlp_->forward(pass, mlp_wires_.before.forward(pass, x));
    x = mlp_wires_.after.forward(pass, joined(mlp_wires_, hooks_.mlp_out, out));
  }
  return pass.hook(hooks_.resid_post, x);
}

template Var<float> Mlp::finish(Pass<float>&, Var<float>) const;
template Var<double> Mlp::finish(Pass<double>&, Var<double>) const;
template Var<float> Block::forward(Pass<float>&, Var<float>, std::span<const Index>) const;
template Var<double> Block::forward(Pass<double>&, Var<double>, std::span<const Index>) const;

}  // namespace iclab

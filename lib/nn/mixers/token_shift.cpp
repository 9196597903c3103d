#include "nn/mixers/mixer.h"

namespace iclab {
namespace {

// y_t = W x_(t-1) + b, where zeros stand before the first token.
class TokenShift : public Mixer {
 public:
  TokenShift(const Scope& scope, Index width, bool bias)
      : output_(scope.inside("o"), width, width, Role::output, bias), last_token_(scope) {}

  Var forward(Pass& pass, Var x) const override {
    const Index prompts = std::ssize(pass.rows);
    const auto sources = pass.tape.array<Index>(x->rows);  // rows of `before` and then of x
    const auto ends = pass.tape.array<Index>(prompts);
    for (Index i = 0; i < prompts; ++i) {
      const PromptRows& p = pass.rows[i];
      for (Index row = 0; row < p.count; ++row) {
        const Index previous = p.layout.previous(p.past + row) - p.past;
        sources[p.first + row] = previous < 0 ? i : prompts + p.first + previous;
      }
      ends[i] = p.first + p.count - 1;
    }
    Var before = last_token_.load(pass);  // [prompts, width]
    if (before == nullptr) before = pass.tape.filled(prompts, x->cols, 0);
    last_token_.store(pass, gather_rows(pass.tape, x, ends));
    return output_.forward(pass,
                           gather_rows(pass.tape, concatenate_rows(pass.tape, before, x), sources));
  }

 private:
  Projection output_;
  StateSlot last_token_;
};

struct TokenShiftSpec : MixerSpec {
  void declare(Options& options) override { options.add("bias", bias, "add a learned vector"); }
  bool is_causal() const override { return true; }
  std::unique_ptr<Mixer> build(const Scope& scope, Index width) const override {
    return std::make_unique<TokenShift>(scope, width, bias);
  }

  bool bias = false;
};

}  // namespace

AnyMixerSpec make_token_shift() { return TokenShiftSpec(); }

}  // namespace iclab

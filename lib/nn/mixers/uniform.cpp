#include "nn/mixers/mask.h"

namespace iclab {
namespace {

// (1 - s) A + s U, where U is even over the visible keys. At 1 a head only averages what it sees.
class Uniform : public AttentionEdit {
 public:
  void declare(Options& options) override {
    options.add("uniform", share_, {0, 1}, "spread this share of attention evenly");
  }
  bool is_on() const override { return share_.has_value(); }

  Var pattern(Pass& pass, const MaskPlan& plan, Var /*scores*/, Var pattern) const override {
    Tape& tape = pass.tape;
    const Var seen = apply_mask(tape, tape.filled(pattern->rows, pattern->cols, 1), plan.rows, 0);
    const Var even =
        scale_rows(tape, seen, plan.rows.visible, per_visible_key(tape, plan, *share_));
    return add(tape, scaled(tape, pattern, 1 - *share_), even);
  }

 private:
  std::optional<double> share_;
};

}  // namespace

AnyAttentionEdit make_uniform() { return Uniform(); }

}  // namespace iclab

#include <cmath>

#include "model/pattern_unit.h"

namespace iclab {
namespace {

// (1 - s) A + s U, where U is the pattern of equal scores. At 1 a head only averages what it sees.
class Uniform : public PatternUnitOf<Uniform> {
 public:
  template <class T>
  Var<T> edit(Pass<T>& pass, const MaskPlan& plan, Var<T> pattern) const {
    const auto times = [&](double factor, Var<T> x) {
      return scaled_columns(pass.tape, x, 0, x->cols, static_cast<T>(factor));
    };
    const Var<T> equal = hide_scores<T>(pass.tape, times(0, pattern), plan.prefix.data(),
                                        plan.visible.data(), -INFINITY);
    const Var<T> even = softmax_rows(pass.tape, equal, plan.visible.data());
    return add(pass.tape, times(1 - strength, pattern), times(strength, even));
  }
};

}  // namespace

std::unique_ptr<PatternUnit> make_uniform() { return std::make_unique<Uniform>(); }

}  // namespace iclab

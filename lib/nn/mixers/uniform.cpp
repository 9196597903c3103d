#include <algorithm>

#include "nn/mixers/pattern_unit.h"

namespace iclab {
namespace {

// (1 - s) A + s U, where U is even over the visible keys. At 1 a head only averages what it sees.
class Uniform : public PatternUnitOf<Uniform> {
 public:
  template <class T>
  Var<T> edit(Pass<T>& pass, const MaskPlan& plan, Var<T> pattern) const {
    const Var<T> even = pass.tape.result(pattern->rows, pattern->cols);
    for (Index r = 0; r < even->rows; ++r) {
      const Sight sight{plan.prefix[r], plan.visible[r]};
      T* const row = even->value + r * even->cols;
      const auto share = static_cast<T>(strength / static_cast<double>(sight.key_count()));
      std::fill_n(row, even->cols, T{0});
      sight.for_keys([&](Index key) { row[key] = share; });
    }
    const auto kept = static_cast<T>(1 - strength);
    return add(pass.tape, scaled_columns(pass.tape, pattern, 0, pattern->cols, kept), even);
  }
};

}  // namespace

std::unique_ptr<PatternUnit> make_uniform() { return std::make_unique<Uniform>(); }

}  // namespace iclab

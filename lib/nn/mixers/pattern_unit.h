#pragma once

#include <memory>
#include <vector>

#include "nn/mixers/mask.h"

namespace iclab {

// A change to the pattern of softmax attention, which one option turns on and gives its strength.
class PatternUnit {
 public:
  virtual ~PatternUnit() = default;
  // The pattern is [rows of scores, score width], and 0 where a key is hidden.
  virtual Var<float> forward(Pass<float>& pass, const MaskPlan& plan, Var<float> pattern) const = 0;
  virtual Var<double> forward(Pass<double>& pass, const MaskPlan& plan,
                              Var<double> pattern) const = 0;

  double strength = 0;
};

// For a unit that is written once, as `template <class T> Var<T> edit(pass, plan, pattern) const`.
template <class Unit>
class PatternUnitOf : public PatternUnit {
  Var<float> forward(Pass<float>& pass, const MaskPlan& plan, Var<float> pattern) const final {
    return static_cast<const Unit&>(*this).edit(pass, plan, pattern);
  }
  Var<double> forward(Pass<double>& pass, const MaskPlan& plan, Var<double> pattern) const final {
    return static_cast<const Unit&>(*this).edit(pass, plan, pattern);
  }
};

struct PatternUnitEntry {
  std::string_view name;  // of its option
  Range range;
  std::string_view help;
  std::unique_ptr<PatternUnit> (*make)();
};
// In the order in which they act.
std::span<const PatternUnitEntry> pattern_unit_table();

// Those that are on.
std::vector<std::shared_ptr<const PatternUnit>> make_pattern_units(const Modifications& modified);

}  // namespace iclab

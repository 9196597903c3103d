#include "nn/mixers/pattern_unit.h"

#include <array>

#include "core/factory.h"

namespace iclab {

std::span<const PatternUnitEntry> pattern_unit_table() {
  static const auto table = std::to_array<PatternUnitEntry>({
      {"uniform",
       {0, 1},
       "spread this share of attention evenly",
       ICLAB_FACTORY(PatternUnit, make_uniform)},
  });
  return table;
}

std::vector<std::shared_ptr<const PatternUnit>> make_pattern_units(const Modifications& modified) {
  std::vector<std::shared_ptr<const PatternUnit>> units;
  for (const PatternUnitEntry& entry : pattern_unit_table()) {
    const auto found = modified.strengths.find(entry.name);
    if (found == modified.strengths.end() || !found->second) continue;
    auto unit = entry.make();
    unit->strength = *found->second;
    units.push_back(std::move(unit));
  }
  return units;
}

}  // namespace iclab

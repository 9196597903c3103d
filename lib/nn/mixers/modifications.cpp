#include "nn/mixers/modifications.h"

#include "core/error.h"
#include "nn/mixers/pattern_unit.h"

namespace iclab {
namespace {

template <class Field>
void settle(std::optional<Field>& field, Field fallback, bool applies, std::string_view name,
            std::string_view condition) {
  if (field && !applies) throw UsageError("--{} applies only with {}", name, condition);
  if (applies) field = field.value_or(fallback);
}

}  // namespace

void Modifications::declare(Options& options) {
  constexpr Range kStrength{-1e6, 1e6};
  options.add("features", features, kSize,
              "estimate exp(q.k) in softmax attention by this many positive random features");
  options.add("alpha", alpha, kStrength, "regularise softmax attention with this strength");
  options.add("alpha-form", alpha_form,
              "(A - alpha I) / (1 - alpha), as when unset; A - alpha I; or query-side keys times "
              "1 - alpha");
  options.add("augment", augment, "pass these through a small network, in softmax attention");
  options.add("augment-form", augment_form, "W x + c g(x), as when unset, or g(W x)");
  options.add("augment-strength", augment_strength, kStrength, "that c; unset, 1");
  options.add("negatives", negatives, {0, 1},
              "this share of a token's keys, the lowest-scoring, are its negative samples");
  options.add("beta", beta, kStrength, "the weight of the negative samples; unset, 0.1");
  options.add("negatives-form", negatives_form,
              "(A - beta B) V, as when unset, or A (V - beta B V)");
  for (const PatternUnitEntry& unit : pattern_unit_table())
    options.add(std::string(unit.name), strengths[unit.name], unit.range, std::string(unit.help));
}

Index Modifications::pattern_units() const {
  return std::ranges::count_if(strengths, [](const auto& unit) { return unit.second.has_value(); });
}

void Modifications::resolve() {
  settle(alpha_form, AlphaForm::self, alpha.has_value(), "alpha-form", "--alpha");
  settle(augment_form, AugmentForm::parallel, augment.has_value(), "augment-form", "--augment");
  settle(augment_strength, 1.0, augment_form == AugmentForm::parallel, "augment-strength",
         "--augment in the parallel form");
  settle(beta, 0.1, negatives.has_value(), "beta", "--negatives");
  settle(negatives_form, NegativesForm::score, negatives.has_value(), "negatives-form",
         "--negatives");
  if (alpha == 1 && alpha_form == AlphaForm::self) {
    throw UsageError(
        "--alpha 1 would divide the pattern by 1 - alpha = 0; choose another, or --alpha-form "
        "self-undivided");
  }
}

}  // namespace iclab

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/options.h"

// Changes to softmax attention. Most are the dual-model paper's; docs/dual-model.md has the
// formulas.
namespace iclab {

enum class AlphaForm { self, self_undivided, dual };
inline std::vector<std::string> names_of(AlphaForm /*unused*/) {
  return {"self", "self-undivided", "dual"};
}

enum class Augmented { values, keys, both };
inline std::vector<std::string> names_of(Augmented /*unused*/) {
  return {"values", "keys", "both"};
}

enum class AugmentForm { parallel, serial };
inline std::vector<std::string> names_of(AugmentForm /*unused*/) { return {"parallel", "serial"}; }

enum class NegativesForm { score, dual };
inline std::vector<std::string> names_of(NegativesForm /*unused*/) { return {"score", "dual"}; }

// Each group is on where its first field is set. `resolve` then sets the rest of the group.
struct Modifications {
  std::optional<Index> features;

  std::optional<double> alpha;
  std::optional<AlphaForm> alpha_form;

  std::optional<Augmented> augment;
  std::optional<AugmentForm> augment_form;
  std::optional<double> augment_strength;  // only in the parallel form

  std::optional<double> negatives;
  std::optional<double> beta;
  std::optional<NegativesForm> negatives_form;

  std::map<std::string_view, std::optional<double>> strengths;  // of the units in pattern_unit.h

  void declare(Options& options);
  // Fills in the defaults, and refuses a setting whose modification is off.
  void resolve();

  Index pattern_units() const;  // how many are on
  bool edits_pattern() const { return alpha || negatives || pattern_units() > 0; }
  bool any() const { return features || augment || edits_pattern(); }
  bool augments(Augmented part) const { return augment == part || augment == Augmented::both; }
};

}  // namespace iclab

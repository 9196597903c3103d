#pragma once

#include <bitset>
#include <span>
#include <string>
#include <vector>

#include "core/value.h"

// Metrics of a whole set of predictions, which are not means over prompts.
namespace iclab {

enum class SetMetric { matthews, f1, pearson, spearman };
inline std::vector<std::string> names_of(SetMetric /*unused*/) {
  return {"matthews", "f1", "pearson", "spearman"};
}
inline bool compares_classes(SetMetric metric) { return metric <= SetMetric::f1; }

inline constexpr std::size_t kJackknifeGroups = 128;

struct Outcome {
  Index prompt;
  Index unit;  // outcomes of different units are independent: the prompt, or the row of a table
  std::bitset<kJackknifeGroups> row_groups;  // of all the table rows in its prompt
  double prediction;
  double label;
};

// As in scikit-learn and SciPy: F1 is that of class 1, and it and Matthews's are 0 where they would
// divide by 0; tied values share their mean rank, and a correlation with a constant is NaN.
double set_metric(SetMetric metric, std::span<const Outcome> outcomes);

// Sets `value` and its `se`, which is the jackknife's over groups of units. Given the `paired`
// outcomes of another method, also `delta` and `delta_se`.
void write_set_metric(Value& row, SetMetric metric, std::span<const Outcome> outcomes,
                      std::span<const Outcome> paired = {});

}  // namespace iclab

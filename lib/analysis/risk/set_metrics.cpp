#include "analysis/risk/set_metrics.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/prompt_mean.h"
#include "core/error.h"
#include "io/records/record.h"

namespace iclab {
namespace {

// The correlation of the one-hot vectors, which serves any number of classes.
double matthews_of(std::span<const Outcome> outcomes) {
  struct Counts {
    double predicted = 0, labelled = 0;
  };
  std::map<double, Counts> classes;
  const auto n = static_cast<double>(outcomes.size());
  double covariance = 0;
  for (const Outcome& o : outcomes) {
    ++classes[o.prediction].predicted;
    ++classes[o.label].labelled;
    covariance += o.prediction == o.label ? n : 0;
  }
  Counts spread{n * n, n * n};
  for (const auto& [name, counts] : classes) {
    covariance -= counts.predicted * counts.labelled;
    spread.predicted -= counts.predicted * counts.predicted;
    spread.labelled -= counts.labelled * counts.labelled;
  }
  const double product = spread.predicted * spread.labelled;
  return product > 0 ? covariance / std::sqrt(product) : 0;
}

double f1_of(std::span<const Outcome> outcomes) {
  double both = 0;
  double either = 0;
  for (const Outcome& o : outcomes) {
    if (o.label > 1 || o.prediction > 1)
      throw UsageError("the metric f1 needs the classes 0 and 1; for more, use matthews");
    both += o.prediction * o.label;
    either += o.prediction + o.label;
  }
  return either > 0 ? 2 * both / either : 0;
}

// Measured from the first outcome, so that a constant has no spread at all.
double pearson_of(std::span<const Outcome> outcomes) {
  const auto n = static_cast<double>(outcomes.size());
  const Outcome origin = outcomes[0];
  double mean_x = 0;
  double mean_y = 0;
  for (const Outcome& o : outcomes) {
    mean_x += (o.prediction - origin.prediction) / n;
    mean_y += (o.label - origin.label) / n;
  }
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (const Outcome& o : outcomes) {
    const double x = o.prediction - origin.prediction - mean_x;
    const double y = o.label - origin.label - mean_y;
    xx += x * x;
    xy += x * y;
    yy += y * y;
  }
  return xy / (std::sqrt(xx) * std::sqrt(yy));
}

void replace_by_ranks(std::vector<Outcome>& outcomes, double Outcome::*field) {
  std::ranges::stable_sort(outcomes, {}, field);
  for (std::size_t first = 0, end = 0; first < outcomes.size(); first = end) {
    while (end < outcomes.size() && outcomes[end].*field == outcomes[first].*field) ++end;
    for (std::size_t i = first; i < end; ++i) outcomes[i].*field = static_cast<double>(first + end);
  }
}

double spearman_of(std::span<const Outcome> outcomes) {
  std::vector ranks(outcomes.begin(), outcomes.end());
  replace_by_ranks(ranks, &Outcome::prediction);
  replace_by_ranks(ranks, &Outcome::label);
  return pearson_of(ranks);
}

// The jackknife's variance of the metric, less that of `paired` if there are any. It leaves out in
// turn the outcomes that are in each group.
template <class IsIn>
double jackknife_variance(SetMetric metric, std::span<const Outcome> outcomes,
                          std::span<const Outcome> paired, const IsIn& is_in) {
  RunningMean values;
  std::vector<Outcome> rest;
  for (std::size_t group = 0; group < kJackknifeGroups; ++group) {
    const auto without = [&](std::span<const Outcome> all) {
      rest.clear();
      std::ranges::copy_if(all, std::back_inserter(rest),
                           [&](const Outcome& o) { return !is_in(o, group); });
      return set_metric(metric, rest);
    };
    const double value = without(outcomes);
    if (rest.size() < outcomes.size()) values.add(paired.empty() ? value : value - without(paired));
  }
  return values.jackknife_variance();
}

// Leaving out every prompt that has a row also counts the row's part as an example. But it counts
// the luck of drawing the prompts once for each of their rows, so that is taken off again.
Value jackknife_error(SetMetric metric, std::span<const Outcome> outcomes,
                      std::span<const Outcome> paired) {
  const auto by = [&](Index Outcome::*number) {
    return jackknife_variance(metric, outcomes, paired, [=](const Outcome& o, std::size_t group) {
      return static_cast<std::size_t>(o.*number) % kJackknifeGroups == group;
    });
  };
  double variance = by(&Outcome::unit);
  std::set<Index> prompts;
  std::set<Index> units;
  std::bitset<kJackknifeGroups> groups;
  RunningMean groups_a_prompt;
  for (const Outcome& o : outcomes) {
    prompts.insert(o.prompt);
    units.insert(o.unit);
    groups |= o.row_groups;
    groups_a_prompt.add(static_cast<double>(o.row_groups.count()));
  }
  const double lacking = 1 - groups_a_prompt.mean() / static_cast<double>(groups.count());
  if (lacking > 0.2 &&
      rows_recur(static_cast<double>(prompts.size()), static_cast<double>(units.size()))) {
    const double by_rows =
        jackknife_variance(metric, outcomes, paired,
                           [](const Outcome& o, std::size_t group) { return o.row_groups[group]; });
    variance =
        std::max(variance, by_rows - (groups_a_prompt.mean() / lacking - 1) * by(&Outcome::prompt));
  }
  return std::isfinite(variance) ? Value(std::sqrt(variance)) : Value();
}

}  // namespace

double set_metric(SetMetric metric, std::span<const Outcome> outcomes) {
  const auto is_finite = [](const Outcome& o) { return std::isfinite(o.prediction); };
  if (outcomes.empty() || !std::ranges::all_of(outcomes, is_finite)) return NAN;
  if (metric == SetMetric::matthews) return matthews_of(outcomes);
  if (metric == SetMetric::f1) return f1_of(outcomes);
  return metric == SetMetric::pearson ? pearson_of(outcomes) : spearman_of(outcomes);
}

void write_set_metric(Value& row, SetMetric metric, std::span<const Outcome> outcomes,
                      std::span<const Outcome> paired) {
  const double value = set_metric(metric, outcomes);
  set_measurement(row, "value", value);
  row.set("se", jackknife_error(metric, outcomes, {}));
  const double delta = value - set_metric(metric, paired);
  if (std::isfinite(delta))
    row.set("delta", delta).set("delta_se", jackknife_error(metric, outcomes, paired));
}

}  // namespace iclab

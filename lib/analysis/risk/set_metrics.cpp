#include "analysis/risk/set_metrics.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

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

// The metric without each group in turn. Up to this many units, each is a group of its own.
std::vector<double> leaving_groups_out(SetMetric metric, std::span<const Outcome> outcomes) {
  constexpr Index kGroups = 128;
  std::set<Index> groups;
  for (const Outcome& o : outcomes) groups.insert(o.unit % kGroups);
  std::vector<double> values;
  std::vector<Outcome> rest;
  for (const Index group : groups) {
    rest.clear();
    std::ranges::copy_if(outcomes, std::back_inserter(rest),
                         [&](const Outcome& o) { return o.unit % kGroups != group; });
    values.push_back(set_metric(metric, rest));
  }
  return values;
}

Value jackknife_error(const std::vector<double>& values) {
  const auto n = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / n;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::isfinite(squares) ? Value(std::sqrt(squares * (n - 1) / n)) : Value();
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
  std::vector<double> partial = leaving_groups_out(metric, outcomes);
  row.set("se", jackknife_error(partial));
  const double delta = value - set_metric(metric, paired);
  if (!std::isfinite(delta)) return;
  std::ranges::transform(partial, leaving_groups_out(metric, paired), partial.begin(),
                         std::minus());
  row.set("delta", delta).set("delta_se", jackknife_error(partial));
}

}  // namespace iclab

#include "analysis/risk/scorecard.h"

#include "analysis/risk/top_classes.h"
#include "core/error.h"
#include "core/options.h"

namespace iclab {
namespace {

bool needs_probabilities(Metric metric) {
  return metric == Metric::cross_entropy || metric == Metric::kl || metric >= Metric::logit_diff;
}

}  // namespace

std::vector<CellScore> Scorecard::add(const Labels& labels, const Predictions& predictions,
                                      std::span<const CellScore> paired) {
  std::vector<CellScore> scores = labels.score(predictions);
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const CellScore& score = scores[i];
    Tally& tally = tallies_[score.cell];
    if (counts_successes(score.cell.metric)) tally.risk.count_successes();
    if (heading_.uses_previous_prompt) {
      tally.risk.link_neighbours();
      tally.delta.link_neighbours();
    }
    tally.risk.add(score.value, score.weight, score.points);
    tally.risk.rest_on(score.rows);
    if (heading_.with_median) tally.values.push_back(score.value);
    if (paired.empty()) continue;
    const CellScore change = score - paired[i];
    tally.delta.add(change.value, change.weight, change.points);
    tally.delta.rest_on(change.rows);
  }
  keep_outcomes(labels, predictions);
  return scores;
}

void Scorecard::add_version(std::size_t version, std::span<const CellScore> again,
                            std::span<const CellScore> scores) {
  for (std::size_t i = 0; i < scores.size(); ++i) {
    std::vector<RunningMean>& shifts = tallies_.at(scores[i].cell).shifts;
    shifts.resize(std::max(shifts.size(), version + 1));
    shifts[version].add(again[i].value - scores[i].value, scores[i].weight);
  }
}

void Scorecard::keep_outcomes(const Labels& labels, const Predictions& predictions) {
  for (const SetMetric metric : heading_.asked) {
    set_metrics_.insert(metric);
    if (compares_classes(metric) == predictions.are_logits) continue;
    throw UsageError("--metric {} does not apply to {}, which predicts {}", name_of(metric),
                     heading_.method, predictions.are_logits ? "classes" : "numbers");
  }
  for (const SetMetric metric : heading_.suggested) {
    if (compares_classes(metric) == predictions.are_logits) set_metrics_.insert(metric);
  }
  if (!set_metrics_.empty() && !heading_.repeats_queries)
    labels.add_outcomes(predictions, prompts_, outcomes_[labels.examples()]);
  prompts_ += labels.count();
}

void Scorecard::write_set_metrics(const Scorecard* paired) const {
  for (const auto& [examples, outcomes] : outcomes_) {
    std::set<Index> prompts;
    for (const Outcome& outcome : outcomes) prompts.insert(outcome.prompt);
    for (const SetMetric metric : set_metrics_) {
      Value row = Value::object({{"kind", heading_.kind},
                                 {"method", heading_.method},
                                 {"metric", name_of(metric)},
                                 {"examples", examples}});
      write_set_metric(
          row, metric, outcomes,
          paired != nullptr ? paired->outcomes_.at(examples) : std::span<const Outcome>());
      write(std::move(row.set("prompts", std::ssize(prompts))), examples);
    }
  }
}

void Scorecard::write_risks(const std::set<Index>& query_examples,
                            const std::function<Value(const Cell&)>& more_fields) const {
  if (!confusion_.empty()) return write_confusion();
  if (tallies_.empty() && !has_predicted_) {
    throw UsageError(
        "no position of these prompts is scored: every weight is 0 or every target -1");
  }
  // Where prompts differ in length, the queries of some share a cell with examples of others.
  const bool is_ragged = query_examples.size() > 1;
  for (auto [cell, tally] : tallies_) {
    if (!heading_.has_probabilities && needs_probabilities(cell.metric)) continue;
    RunningMean versions;
    for (const RunningMean& shift : tally.shifts) versions.add(shift.mean());
    if (versions.count() > 1) {
      tally.risk.add_shared_variance(versions.jackknife_variance());
      tally.delta.add_shared_variance(versions.jackknife_variance());
    }
    if (heading_.repeats_queries && !is_ragged && query_examples.contains(cell.examples)) continue;
    Value row = Value::object({{"kind", heading_.kind},
                               {"method", heading_.method},
                               {"metric", name_of(cell.metric)},
                               {"examples", cell.examples}});
    if (cell.reference >= 0) row.set("distance_to", heading_.references[cell.reference].text);
    if (cell.position >= 0) row.set("position", cell.position);
    if (is_ragged) row.set("at", name_of(heading_.coverage));
    tally.risk.write_to(row);
    if (heading_.with_median) set_measurement(row, "median", quantile(tally.values, 0.5));
    if (tally.delta.count() > 0 && !row.has("error"))
      tally.delta.write_to(row, "delta", "delta_se");
    if (more_fields) row.merge(more_fields(cell));
    write(std::move(row.set("prompts", tally.risk.count())), cell.examples);
  }
}

void Scorecard::write_predictions(const Labels& labels, const Predictions& predictions,
                                  std::span<const Index> places, Index query_examples) {
  if (heading_.top && !(predictions.are_logits && heading_.has_probabilities))
    throw UsageError("--top needs the probabilities of classes, which {} lacks", heading_.method);
  for (Index i = 0; i < labels.count(); ++i) {
    for (const Value& fields : labels.prediction_fields(predictions, i)) {
      has_predicted_ = true;
      const Index examples = fields.get("examples").as_integer();
      if (heading_.repeats_queries && examples == query_examples) continue;
      Value row = Value::object(
          {{"kind", "prediction"}, {"method", heading_.method}, {"prompt", places[i]}});
      row.merge(fields);
      if (!heading_.top) {
        write(std::move(row), examples);
        continue;
      }
      const std::span logits(predictions.at(i, fields.at("position").as_integer()),
                             predictions.outputs);
      for (Value& ranked : top_class_fields(row, logits, *heading_.top, heading_.texts.get()))
        write(std::move(ranked), examples);
    }
  }
}

void Scorecard::add_confusion(const Labels& labels, const Predictions& predictions) {
  if (!predictions.are_logits)
    throw UsageError("--confusion needs classes, but {} predicts numbers", heading_.method);
  for (Index i = 0; i < labels.count(); ++i) {
    for (const Value& point : labels.prediction_fields(predictions, i)) {
      ++confusion_[point.at("y").as_integer()]
                  [point.has("error") ? -1 : point.at("prediction").as_integer()];
    }
  }
}

void Scorecard::write_confusion() const {
  std::set<Index> classes;
  for (const auto& [label, counts] : confusion_) {
    classes.insert(label);
    for (const auto& entry : counts) classes.insert(entry.first);
  }
  constexpr std::size_t kMostWithZeros = 100;
  if (classes.size() > kMostWithZeros) classes.clear();
  for (const auto& [label, counts] : confusion_) {
    double total = 0;
    std::set<Index> columns = classes;
    for (const auto& [predicted, count] : counts) {
      total += static_cast<double>(count);
      columns.insert(predicted);
    }
    for (const Index predicted : columns) {
      const Index count = counts.contains(predicted) ? counts.at(predicted) : 0;
      write(Value::object({{"kind", "confusion"},
                           {"method", heading_.method},
                           {"y", label},
                           {"prediction", predicted},
                           {"value", static_cast<double>(count) / total},
                           {"count", count}}),
            0);
    }
  }
}

void Scorecard::write(Value row, Index examples) const {
  if (heading_.baseline != nullptr) row.merge(heading_.baseline->settings_for(examples));
  output_->write_row(
      std::move(row.fill(heading_.prompts).fill(heading_.variant).fill(heading_.model)));
}

}  // namespace iclab

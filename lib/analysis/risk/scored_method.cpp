#include "analysis/risk/scored_method.h"

#include <cmath>

namespace iclab {

std::vector<Predictions> predictions_of(std::span<const Reference> references, const Prompts& slice,
                                        Coverage coverage, ThreadPool& pool) {
  std::vector<Predictions> predictions;
  for (const Reference& reference : references)
    predictions.push_back(reference.predictor->predict(slice, coverage, pool));
  return predictions;
}

ScoredMethod::ScoredMethod(Scorecard::Heading heading, Predictor& predictor, RecordWriter& output)
    : coverage_(heading.coverage), predictor_(&predictor) {
  cards_.emplace_back(std::move(heading), output);
}

ScoredMethod::ScoredMethod(const Scorecard::Heading& heading,
                           std::unique_ptr<Interventions> interventions, Detail detail,
                           RecordWriter& output)
    : coverage_(heading.coverage), detail_(detail), interventions_(std::move(interventions)) {
  cards_.emplace_back(heading, output);
  for (const Interventions::Variant& variant : interventions_->variants()) {
    Scorecard::Heading own = heading;
    own.variant = Value::object({{"intervention", variant.name}});
    own.uses_previous_prompt = variant.uses_previous_prompt;
    if (variant.head) own.variant.set("layer", variant.head->layer).set("head", variant.head->head);
    cards_.emplace_back(std::move(own), output);
  }
}

void ScoredMethod::add_fields(const Value& fields) {
  for (Scorecard& card : cards_) card.heading().model.merge(fields);
}

void ScoredMethod::begin_group(const Prompts& block, ThreadPool& pool) {
  if (interventions_) interventions_->begin_group(block, pool);
}

void ScoredMethod::score(const Prompts& slice, const Labels& truth, std::span<const Index> places,
                         std::span<const Predictions> shared, RiskReport report, ThreadPool& pool) {
  const std::vector<Predictions> own = predictions_of(
      std::span(cards_[0].heading().references).subspan(shared.size()), slice, coverage_, pool);
  std::vector<const Predictions*> references;
  for (const Predictions& predictions : shared) references.push_back(&predictions);
  for (const Predictions& predictions : own) references.push_back(&predictions);
  const std::optional<Labels> with_references =
      references.empty() ? std::nullopt : std::optional(truth.beside(references));
  const Labels& labels = with_references ? *with_references : truth;
  std::vector<Predictions> runs;
  if (interventions_) {
    runs = interventions_->predict(slice, coverage_, detail_, pool);
  } else {
    runs.push_back(predictor_->predict(slice, coverage_, pool));
  }
  labels.require_added_metrics(runs[0].are_logits);
  std::vector<CellScore> plain;
  for (std::size_t i = 0; i < cards_.size(); ++i) {
    if (report == RiskReport::predictions) {
      cards_[i].write_predictions(labels, runs[i], places, slice.positions() - slice.queries());
    } else if (report == RiskReport::confusion) {
      cards_[i].add_confusion(labels, runs[i]);
    } else if (i == 0) {
      plain = cards_[i].add(labels, runs[i]);
    } else {
      const std::vector<CellScore> scores = cards_[i].add(labels, runs[i], plain);
      for (std::size_t v = cards_.size(); i == 1 && v < runs.size(); ++v)
        cards_[i].add_version(v - cards_.size(), labels.score(runs[v]), scores);
    }
  }
}

void ScoredMethod::require_edits_applied() const {
  if (!interventions_) return;
  interventions_->finish();
  interventions_->warn_if_no_score_can_change();
}

void ScoredMethod::write_rows(const std::set<Index>& query_examples) const {
  cards_[0].write_risks(query_examples);
  cards_[0].write_set_metrics();
  for (std::size_t i = 1; i < cards_.size(); ++i) {
    cards_[i].write_risks(query_examples,
                          [&](const Cell& cell) { return importance(i - 1, cell); });
    cards_[i].write_set_metrics(cards_.data());
  }
}

// A head's share of what masking each head of its layer costs, with gains counted as 0.
Value ScoredMethod::importance(std::size_t variant, const Cell& cell) const {
  const auto& variants = interventions_->variants();
  const std::optional<HeadId> masked = variants[variant].head;
  if (!masked) return {};
  const auto cost = [&](std::size_t i) {
    return std::max(0.0, (is_better_higher(cell.metric) ? -1 : 1) * cards_[i + 1].delta(cell));
  };
  double total = 0;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    if (variants[i].head && variants[i].head->layer == masked->layer) total += cost(i);
  }
  if (!(total > 0 && std::isfinite(total))) return {};
  return Value::object({{"importance", cost(variant) / total}});
}

}  // namespace iclab

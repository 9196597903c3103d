#pragma once

#include <memory>

#include "analysis/intervene/interventions.h"
#include "analysis/risk/scorecard.h"

namespace iclab {

// What eval-risk makes of predictions.
enum class RiskReport { risks, predictions, confusion };

std::vector<Predictions> predictions_of(std::span<const Reference> references, const Prompts& slice,
                                        Coverage coverage, ThreadPool& pool);

// A baseline or a model with its scorecard, and a further card for each intervention in the model.
class ScoredMethod {
 public:
  ScoredMethod(Scorecard::Heading heading, Predictor& predictor, RecordWriter& output);
  ScoredMethod(const Scorecard::Heading& heading, std::unique_ptr<Interventions> interventions,
               Detail detail, RecordWriter& output);

  Coverage coverage() const { return coverage_; }
  // How many times it predicts each prompt.
  Index runs() const {
    return std::ssize(cards_) + (interventions_ ? interventions_->most_versions() : 0);
  }
  void add_fields(const Value& fields);

  // Announces the next prompts, which `score` may then get in slices.
  void begin_group(const Prompts& block, ThreadPool& pool);
  // `places` are those of the slice's prompts in their stream. `shared` has the predictions of the
  // heading's first references, which every method has; it makes those of the rest itself.
  void score(const Prompts& slice, const Labels& truth, std::span<const Index> places,
             std::span<const Predictions> shared, RiskReport report, ThreadPool& pool);
  void require_edits_applied() const;
  void write_rows(const std::set<Index>& query_examples) const;

 private:
  Value importance(std::size_t variant, const Cell& cell) const;

  Coverage coverage_;
  Detail detail_ = Detail::outputs;
  Predictor* predictor_ = nullptr;  // or else the interventions
  std::unique_ptr<Interventions> interventions_;
  std::vector<Scorecard> cards_;  // without intervention, and then for each variant
};

}  // namespace iclab

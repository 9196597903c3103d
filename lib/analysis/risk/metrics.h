#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "analysis/prompt_mean.h"
#include "analysis/risk/set_metrics.h"
#include "baselines/predictor.h"
#include "io/records/prompt_views.h"

namespace iclab {

enum class Metric {
  mse,
  excess,
  accuracy,
  cross_entropy,
  kl,
  squared_distance,
  exact_match,
  // These are given only on request.
  logit_diff,
  probability,
  centred_logit,
  prediction
};
inline std::vector<std::string> names_of(Metric /*unused*/) {
  return {"mse",         "excess",           "accuracy",    "cross_entropy",
          "kl",          "squared_distance", "exact_match", "logit_diff",
          "probability", "centred_logit",    "prediction"};
}
inline bool counts_successes(Metric metric) {
  return metric == Metric::accuracy || metric == Metric::exact_match;
}

inline bool is_better_higher(Metric metric) {
  return counts_successes(metric) || metric >= Metric::logit_diff;
}

// What one risk row averages over. The queries of a prompt share a cell, and so do the positions of
// a token prompt unless they are kept apart.
struct Cell {
  Index examples = 0;
  Index position = -1;  // only for tokens that are kept apart
  Metric metric = Metric::mse;
  Index reference = -1;  // for a distance, the number of the baseline that it is measured from

  bool operator<(const Cell& other) const {
    return std::tie(examples, position, reference, metric) <
           std::tie(other.examples, other.position, other.reference, other.metric);
  }
};

struct CellScore {
  Cell cell;
  double value = 0;  // the weighted mean over its points
  double weight = 0;
  // Only for a table: its scored points, and all the rows up to the last of them.
  std::vector<RowScore> points{};
  std::span<const Index> rows{};

  CellScore operator-(const CellScore& other) const;
};

struct ScoringRules {
  bool tokens_apart = false;
  // Then the only metric is whether all of a prompt's scored tokens are right.
  bool matches_answers = false;
  std::vector<Metric> added{};
};

// Whether these prompts name the wrong class of a logit difference.
bool has_foils(const Prompts& block);
// Whether their scores need every logit, and not only a summary.
bool needs_all_logits(const Prompts& block);

// A block's labels, against which any method's predictions are scored.
class Labels {
 public:
  Labels(const Prompts& block, ScoringRules rules);

  // The same labels, whose scores also have the distance from each of these predictions. They must
  // have the coverage of those that are scored, and outlive the result.
  Labels beside(std::span<const Predictions* const> references) const;

  // For each cell of each prompt, in order.
  std::vector<CellScore> score(const Predictions& predictions) const;

  // One metric of one prompt's queries. Its weight is 0 if none is scored.
  CellScore score_queries(Metric metric, const Predictions& predictions, Index prompt) const;
  void require_added_metrics(bool of_logits) const {
    for (const Metric metric : rules_.added) require_metric(metric, of_logits);
  }
  // Throws unless the metric applies to these prompts and to such predictions.
  void require_metric(Metric metric, bool of_logits) const;

  // The fields of a `prediction` row for each scored position (and coordinate) of one prompt.
  std::vector<Value> prediction_fields(const Predictions& predictions, Index prompt) const;

  // Appends the class or number that is predicted at each scored query, with its label.
  void add_outcomes(const Predictions& predictions, Index first_prompt,
                    std::vector<Outcome>& outcomes) const;

  // Whether any position that is predicted has a weight.
  bool scores_any(Coverage coverage) const;

  const Prompt<double>& prompt(Index i) const { return prompts_[i]; }
  bool are_answers() const { return are_answers_; }
  // The size of the labels' unit in that of their table.
  double unit() const { return unit_; }
  double in_own_units(double label, Index prompt) const;
  Index count() const { return prompts_.size(); }
  Index examples() const { return prompts_[0].examples; }

 private:
  std::vector<Metric> metrics_for(const Predictions& predictions) const;
  std::vector<Cell> cells_for(const Predictions& predictions) const;
  double distance(const Cell& cell, const Predictions& predictions, Index prompt,
                  Index position) const;
  double point_score(Metric metric, const Predictions& predictions, Index prompt,
                     Index position) const;
  CellScore cell_score(Cell cell, const Predictions& predictions, Index prompt, Index first,
                       Index end) const;
  std::span<const Index> rows_of(Index prompt) const;  // empty unless it is from a table
  void set_added_metrics(Value& row, const Predictions& predictions, Index prompt,
                         Index position) const;
  Index examples_before(const Prompt<double>& prompt, Index position) const;

  PromptViews<double> prompts_;
  std::span<const Predictions* const> references_;
  std::string origin_text_;
  ScoringRules rules_;
  bool are_answers_;  // then the scored tokens of a prompt count as one answer
  Tensor table_rows_;
  std::optional<Index> shots_;  // of few-shot prompts
  Tensor query_keys_;           // of those, since a query may be asked again
  Index numeric_classes_ = 0;   // where the labels are both classes and numbers, how many
  // A table's labels are standardised, and --scramble may flip them.
  double unit_ = 1;
  double origin_ = 0;
  Tensor signs_;
};

}  // namespace iclab

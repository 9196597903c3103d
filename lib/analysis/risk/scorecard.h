#pragma once

#include <functional>
#include <map>
#include <set>

#include "analysis/risk/metrics.h"
#include "io/records/writer.h"
#include "model/token_texts.h"

namespace iclab {

// A baseline of --distance-to.
struct Reference {
  std::string text;  // as it was given
  Predictor* predictor;
};

// The risks of one method on the prompts of one task, and the rows that report them.
class Scorecard {
 public:
  struct Heading {
    std::string method;
    Coverage coverage;
    Value prompts;                        // the fields that name the task, and any --where
    Value variant{};                      // those that name an intervention
    Value model{};                        // those that name a model
    const Predictor* baseline = nullptr;  // whose settings are reported
    bool repeats_queries = false;  // the same baseline has another coverage, which reports them
    bool with_median = false;
    bool uses_previous_prompt = false;
    bool has_probabilities = true;       // or else its logits only mark one class
    std::vector<SetMetric> asked{};      // by --metric
    std::vector<SetMetric> suggested{};  // by the prompts, for any method that they suit
    std::vector<Reference> references{};
    std::optional<Index> top{};  // of the classes, so many are written for each prediction
    std::shared_ptr<const TokenTexts> texts{};
    std::string kind = "risk";  // of its rows
  };
  Scorecard(Heading heading, RecordWriter& output)
      : heading_(std::move(heading)), output_(&output) {}

  // Returns each prompt's scores. Given those of another method, it also keeps the paired
  // differences.
  std::vector<CellScore> add(const Labels& labels, const Predictions& predictions,
                             std::span<const CellScore> paired = {});
  // The scores of these prompts again, under one of the jackknife's versions of an estimate that
  // the method uses. `scores` are those that `add` returned.
  void add_version(std::size_t version, std::span<const CellScore> again,
                   std::span<const CellScore> scores);
  Heading& heading() { return heading_; }
  double delta(const Cell& cell) const { return tallies_.at(cell).delta.mean(); }

  // `query_examples` are the numbers of examples that queries have followed.
  void write_risks(const std::set<Index>& query_examples,
                   const std::function<Value(const Cell&)>& more_fields = {}) const;
  // The metrics of all the queries together, and their differences from those of `paired`.
  void write_set_metrics(const Scorecard* paired = nullptr) const;
  void write_predictions(const Labels& labels, const Predictions& predictions,
                         std::span<const Index> places, Index query_examples);

  // Instead of risks: how often each class is predicted for each label.
  void add_confusion(const Labels& labels, const Predictions& predictions);

 private:
  struct Tally {
    PromptMean risk, delta;
    std::vector<RunningMean> shifts;  // by each version
    std::vector<double> values;       // only for the median
  };
  void keep_outcomes(const Labels& labels, const Predictions& predictions);
  void write(Value row, Index examples) const;
  void write_confusion() const;

  Heading heading_;
  RecordWriter* output_;
  std::map<Cell, Tally> tallies_;
  std::set<SetMetric> set_metrics_;
  std::map<Index, std::vector<Outcome>> outcomes_;  // by the number of examples
  Index prompts_ = 0;
  bool has_predicted_ = false;
  std::map<Index, std::map<Index, Index>> confusion_;  // [label][prediction], -1 for a NaN
};

}  // namespace iclab

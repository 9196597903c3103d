#include "analysis/risk.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/mean.h"
#include "analysis/metrics.h"
#include "core/error.h"
#include "model/runner.h"

namespace iclab {
namespace {

// What the measurements of one command share.
struct Scoring {
  const RiskOptions& options;
  RecordWriter& output;
  ThreadPool& pool;
  // A task's baselines are reported once for each coverage that its models have.
  struct Reported {
    Value task;
    std::set<Coverage> coverages{};
    Index set_aside = 0;
  };
  std::vector<Reported> reported{};

  Reported& reported_for(const Value& task) {
    const auto found = std::ranges::find(reported, task, &Reported::task);
    return found != reported.end() ? *found : reported.emplace_back(Reported{task});
  }
};

struct Method {
  std::string name;
  Predictor* predictor;
  Coverage coverage;
  Value fields{};                // which model it is
  bool repeats_queries = false;  // the same baseline has another coverage, which reports them
  std::map<Cell, RunningMean> risks{};
};

Coverage coverage_of(const Model& model, std::optional<Coverage> wanted) {
  if (wanted == Coverage::all && !model.spec.can_predict_examples()) {
    throw UsageError("{}: this model predicts only at the queries, so --at all does not apply",
                     model.origin);
  }
  return wanted.value_or(model.spec.readout.loss_on);
}

class RiskMeasurement : public Measurement {
 public:
  RiskMeasurement(Scoring& scoring, std::span<const Model> models, const Prompts& first)
      : scoring_(scoring), options_(scoring.options), task_(task_field(first)) {
    if (models.empty() && options_.baselines.baselines.empty()) {
      throw UsageError(
          "the input has no model and there is no --baseline, so nothing can be scored");
    }
    std::set<Coverage> coverages;
    if (models.empty()) coverages.insert(options_.at.value_or(Coverage::queries));
    for (const Model& model : models) {
      const Coverage coverage = coverage_of(model, options_.at);
      methods_.push_back({"model", models_.emplace_back(make_model_predictor(model)).get(),
                          coverage, model.row_fields()});
      coverages.insert(coverage);
    }
    add_baselines(first, first.has_tokens() ? std::set{Coverage::all} : coverages);
  }

  void add(const Prompts& block) override {
    if (set_aside_) {
      if (!set_aside_->add(block)) tune();
      return;
    }
    const Index skipped = std::min(to_skip_, block.count());
    to_skip_ -= skipped;
    next_prompt_ += skipped;
    if (skipped < block.count())
      score(skipped > 0 ? block.slice(skipped, block.count() - skipped) : block);
  }

  void finish() override {
    if (set_aside_) tune();
    if (!scored_something_)
      throw UsageError(
          "no position of these prompts is scored: every weight is 0 or every target -1");
    for (const Method& method : methods_) {
      for (const auto& [cell, risk] : method.risks) {
        // Where prompts differ in length, the queries of some share a cell with examples of others.
        const bool is_ragged = query_examples_.size() > 1;
        if (method.repeats_queries && !is_ragged && query_examples_.contains(cell.examples))
          continue;
        Value row = Value::object({{"kind", "risk"},
                                   {"method", method.name},
                                   {"metric", name_of(cell.metric)},
                                   {"examples", cell.examples}});
        if (cell.position >= 0) row.set("position", cell.position);
        if (is_ragged) row.set("at", name_of(method.coverage));
        risk.write_to(row);
        write(method, cell.examples, std::move(row.set("prompts", risk.count())));
      }
    }
  }

 private:
  void add_baselines(const Prompts& first, std::set<Coverage> coverages) {
    Scoring::Reported& reported = scoring_.reported_for(task_);
    to_skip_ = reported.set_aside;
    std::erase_if(coverages,
                  [&](Coverage coverage) { return reported.coverages.contains(coverage); });
    if (coverages.empty()) return;
    baselines_.emplace(options_.baselines, options_.pairing, first);
    for (const Coverage coverage : coverages) {
      for (const auto& entry : baselines_->entries()) {
        methods_.push_back(
            {entry.name, entry.predictor.get(), coverage, {}, !reported.coverages.empty()});
      }
      reported.coverages.insert(coverage);
    }
    if (baselines_->needs_input_for_tuning()) set_aside_.emplace(options_.baselines.tune_count);
  }

  void tune() {
    const auto parts = std::exchange(set_aside_, std::nullopt)->divide();
    baselines_->tune_on(parts.tuning);
    scoring_.reported_for(task_).set_aside = next_prompt_ = parts.tuning_count;
    to_skip_ = 0;
    for (const Prompts& block : parts.scored) score(block);
  }

  void score(const Prompts& block) {
    const Labels labels(block, options_.at == Coverage::all);
    const Index examples = block.positions() - block.queries();
    query_examples_.insert(examples);
    for (Method& method : methods_) {
      const Predictions predictions =
          method.predictor->predict(block, method.coverage, scoring_.pool);
      if (options_.per_prompt) {
        write_predictions(method, labels, predictions, examples);
        continue;
      }
      labels.score(predictions, [&](const Cell& cell, double value, double weight) {
        method.risks[cell].add(value, weight);
        scored_something_ = true;
      });
    }
    next_prompt_ += block.count();
  }

  void write_predictions(const Method& method, const Labels& labels, const Predictions& predictions,
                         Index query_examples) {
    for (Index i = 0; i < labels.count(); ++i) {
      for (const Value& fields : labels.prediction_fields(predictions, i)) {
        scored_something_ = true;
        const Index examples = fields.get("examples").as_integer();
        if (method.repeats_queries && examples == query_examples) continue;
        Value row = Value::object(
            {{"kind", "prediction"}, {"method", method.name}, {"prompt", next_prompt_ + i}});
        write(method, examples, std::move(row.merge(fields)));
      }
    }
  }

  void write(const Method& method, Index examples, Value row) {
    row.merge(method.predictor->settings_for(examples)).set("task", task_).fill(method.fields);
    scoring_.output.write_row(std::move(row));
  }

  Scoring& scoring_;
  const RiskOptions& options_;
  Value task_;
  std::vector<std::unique_ptr<Predictor>> models_;
  std::optional<BaselineSet> baselines_;
  std::vector<Method> methods_;
  std::optional<SetAside> set_aside_;
  Index to_skip_ = 0;
  Index next_prompt_ = 0;
  std::set<Index> query_examples_;
  bool scored_something_ = false;
};

}  // namespace

void RiskOptions::declare(Options& options) {
  pairing.declare(options);
  baselines.declare(options);
  options.add("at", at,
              "score only the queries, or each position apart; unset, where the model was trained");
  options.add("per-prompt", per_prompt, "write every prediction instead of risks");
}

void evaluate_risk(const RiskOptions& options, RecordReader& input, RecordWriter& output,
                   ThreadPool& pool, Progress& progress) {
  options.baselines.check();
  Scoring scoring{options, output, pool};
  const StartMeasurement start = [&](std::span<const Model> models, const Prompts& first) {
    return std::make_unique<RiskMeasurement>(scoring, models, first);
  };
  measure_input(input, options.pairing, start, output, progress);
}

}  // namespace iclab

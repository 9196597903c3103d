#include "analysis/risk/risk.h"

#include <algorithm>
#include <set>

#include "analysis/fixed_groups.h"
#include "analysis/latents.h"
#include "analysis/risk/scorecard.h"
#include "analysis/risk/set_aside.h"
#include "analysis/tuning/baseline_settings.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "core/warn_once.h"
#include "model/runner.h"

namespace iclab {
namespace {

// What the measurements of one command, or of one of its --where, share.
struct Scoring {
  const RiskOptions& options;
  RecordWriter& output;
  ThreadPool& pool;
  std::vector<SetMetric> asked;  // by --metric
  std::vector<Prompts> donors;   // of --patch-from
  std::optional<std::string> where{};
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
  Scorecard card;
  Coverage coverage;
  Predictor* predictor;
  std::unique_ptr<Interventions> interventions{};
  std::vector<Scorecard> intervened{};
};

Coverage coverage_of(const Model& model, std::optional<Coverage> wanted) {
  if (wanted == Coverage::all && !model.spec.can_predict_examples()) {
    throw UsageError("{}: this model predicts only at the queries, so --at all does not apply",
                     model.origin);
  }
  return wanted.value_or(model.spec.readout.loss_on);
}

std::vector<SetMetric> set_metrics_named(const Value& names) {
  std::vector<SetMetric> metrics;
  const Names valid = names_of(SetMetric{});
  for (const std::string& name : names.is_null() ? Names{} : split(names.text(), ',')) {
    if (std::ranges::count(valid, name) == 0) fail_unknown("metric", name, valid);
    metrics.push_back(from_name<SetMetric>(name));
  }
  return metrics;
}

class RiskMeasurement : public Measurement {
 public:
  RiskMeasurement(Scoring& scoring, std::span<const Model> models, const Prompts& first)
      : scoring_(scoring), options_(scoring.options), task_(task_field(first)) {
    suggested_ = at_place(first.record().origin,
                          [&] { return set_metrics_named(first.record().fields.get("metrics")); });
    if (models.empty() && options_.interventions.any())
      throw UsageError("the input has no model to intervene in");
    if (models.empty() && options_.baselines.baselines.empty()) {
      throw UsageError(
          "the input has no model and there is no --baseline, so nothing can be scored; a model "
          "on standard input is named as -");
    }
    has_models_ = !models.empty();
    if (scoring.where)
      condition_ =
          at_place("--where", [&] { return LatentCondition::parse(*scoring.where, first); });
    std::set<Coverage> coverages;
    if (models.empty()) coverages.insert(options_.at.value_or(Coverage::queries));
    for (const Model& model : models) {
      const Coverage coverage = coverage_of(model, options_.at);
      add_model(model, coverage);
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
    if (skipped < block.count()) regroup(block.slice(skipped, block.count() - skipped));
  }

  void finish() override {
    if (set_aside_) tune();
    if (const auto rest = groups_.finish()) score(*rest);
    if (condition_ && !is_matched_)
      throw UsageError("--where {} matches no position that is scored",
                       scoring_.where.value_or(""));
    for (const Method& method : methods_) {
      if (method.interventions) method.interventions->require_types_seen();
    }
    for (const Method& method : methods_) {
      method.card.write_risks(query_examples_);
      method.card.write_set_metrics();
      if (!method.interventions) continue;
      for (std::size_t i = 0; i < method.intervened.size(); ++i) {
        method.intervened[i].write_risks(
            query_examples_, [&](const Cell& cell) { return importance(method, i, cell); });
        method.intervened[i].write_set_metrics(&method.card);
      }
    }
  }

 private:
  Scorecard card_for(std::string name, Coverage coverage, const Value& fields,
                     const Predictor* baseline = nullptr, bool repeats_queries = false) {
    Value own = Value::object();
    if (scoring_.where) own.set("where", *scoring_.where);
    return {{std::move(name), coverage, own.set("task", task_).fill(fields), baseline,
             repeats_queries, options_.median, scoring_.asked, suggested_},
            scoring_.output};
  }

  void add_model(const Model& model, Coverage coverage) {
    Method& method = methods_.emplace_back(
        Method{card_for("model", coverage, model.row_fields()), coverage, nullptr});
    widest_ = std::max(widest_, model.spec.readout.outputs);
    if (!options_.interventions.any()) {
      method.predictor = models_.emplace_back(make_model_predictor(model)).get();
      return;
    }
    method.interventions = at_place(model.origin, [&] {
      return std::make_unique<Interventions>(options_.interventions, model, scoring_.donors);
    });
    for (const auto& label : method.interventions->labels()) {
      method.intervened.push_back(
          card_for("model", coverage, Value(label).fill(model.row_fields())));
    }
    widest_ = std::max(widest_, model.spec.readout.outputs * (1 + std::ssize(method.intervened)));
  }

  // A head's share of what masking each head of its layer costs, with gains counted as 0.
  static Value importance(const Method& method, std::size_t variant, const Cell& cell) {
    const auto& labels = method.interventions->labels();
    if (!labels[variant].has("head")) return {};
    const auto cost = [&](std::size_t i) {
      return std::max(
          0.0, (cell.metric == Metric::accuracy ? -1 : 1) * method.intervened[i].delta(cell));
    };
    double total = 0;
    for (std::size_t i = 0; i < labels.size(); ++i)
      total += labels[i].get("layer") == labels[variant].get("layer") ? cost(i) : 0;
    return total > 0 && std::isfinite(total)
               ? Value::object({{"importance", cost(variant) / total}})
               : Value();
  }

  void add_baselines(const Prompts& first, std::set<Coverage> coverages) {
    Scoring::Reported& reported = scoring_.reported_for(task_);
    to_skip_ = reported.set_aside;
    std::erase_if(coverages,
                  [&](Coverage coverage) { return reported.coverages.contains(coverage); });
    if (coverages.empty()) return;
    baselines_.emplace(options_.baselines, options_.pairing, first);
    widest_ = std::max(widest_, baselines_->most_classes());
    for (const Coverage coverage : coverages) {
      for (const auto& entry : baselines_->entries()) {
        const bool repeats = !reported.coverages.empty();
        methods_.push_back({card_for(entry.name, coverage, {}, entry.predictor.get(), repeats),
                            coverage, entry.predictor.get()});
      }
      reported.coverages.insert(coverage);
    }
    if (baselines_->needs_input_for_tuning()) set_aside_.emplace(options_.baselines.tune_count);
  }

  void tune() {
    const auto parts = std::exchange(set_aside_, std::nullopt)->divide();
    if (has_models_) {
      warn_once(fmt::format(
          "the first {} prompts tune the baselines, so no model is scored on them either; to score "
          "on all, give the settings, as in ridge:lambda=0.1",
          parts.tuning_count));
    }
    baselines_->tune_on(parts.tuning);
    scoring_.reported_for(task_).set_aside = next_prompt_ = parts.tuning_count;
    to_skip_ = 0;
    for (const Prompts& block : parts.scored) regroup(block);
  }

  // Which prompts lend each other activations must not depend on how the input was cut into blocks.
  void regroup(const Prompts& block) {
    if (!options_.interventions.borrows_from_input()) return score(block);
    for (const Prompts& group : groups_.add(block)) score(group);
  }

  // In slices, since a language model's logits for a whole block would take gigabytes.
  void score(const Prompts& block) {
    constexpr Index kNumbersPerSlice = Index{1} << 25;
    const Index each = widest_ * block.positions();
    const Index size = std::max<Index>(1, kNumbersPerSlice / each);
    require_memory(2 * sizeof(double) * static_cast<double>(each), "one prompt's predictions",
                   "use shorter prompts or fewer classes, or mask fewer heads at once");
    for (Method& method : methods_) {
      if (method.interventions) method.interventions->begin_group(block, scoring_.pool);
    }
    if (size >= block.count()) return score_slice(block);
    for (Index first = 0; first < block.count(); first += size)
      score_slice(block.slice(first, std::min(size, block.count() - first)));
  }

  // Only the labels know of --where, so no prediction depends on it.
  void score_slice(const Prompts& block) {
    const Labels labels(condition_ ? condition_->weighted(block) : block,
                        options_.at == Coverage::all);
    is_matched_ = is_matched_ || std::ranges::any_of(methods_, [&](const Method& method) {
                    return labels.scores_any(method.coverage);
                  });
    const Index examples = block.positions() - block.queries();
    query_examples_.insert(examples);
    for (Method& method : methods_) {
      std::vector<Predictions> all;
      if (method.interventions) {
        all = method.interventions->predict(block, method.coverage, scoring_.pool);
      } else {
        all.push_back(method.predictor->predict(block, method.coverage, scoring_.pool));
      }
      std::vector<double> plain;
      for (std::size_t i = 0; i < all.size(); ++i) {
        Scorecard& card = i == 0 ? method.card : method.intervened[i - 1];
        if (options_.per_prompt) {
          card.write_predictions(labels, all[i], next_prompt_, examples);
        } else if (options_.confusion) {
          card.add_confusion(labels, all[i]);
        } else if (i == 0) {
          plain = card.add(labels, all[i]);
        } else {
          card.add(labels, all[i], plain);
        }
      }
    }
    next_prompt_ += block.count();
  }

  Scoring& scoring_;
  const RiskOptions& options_;
  Value task_;
  std::vector<SetMetric> suggested_;  // by the prompts
  Index widest_ = 1;                  // the most numbers that a method predicts at one position
  bool has_models_ = false;
  std::optional<LatentCondition> condition_;
  bool is_matched_ = false;
  std::vector<std::unique_ptr<Predictor>> models_;
  std::optional<BaselineSet> baselines_;
  std::vector<Method> methods_;
  std::optional<SetAside> set_aside_;
  Index to_skip_ = 0;
  Index next_prompt_ = 0;
  std::set<Index> query_examples_;
  FixedGroups groups_{Interventions::kGroupSize};
};

}  // namespace

void RiskOptions::declare(Options& options) {
  pairing.declare(options);
  baselines.declare(options, "also score this method");
  options.add("at", at,
              "score only the queries, or each position apart; unset, where the model was trained");
  options.add("where", where, "score only the prompts or points where that array has this value")
      .shown_as("ARRAY=VALUE");
  interventions.declare(options);
  options.add("metric", metrics, "also give matthews, f1, pearson or spearman, over all queries")
      .shown_as("NAME");
  options.add("median", median, "add the median over prompts, which keeps a number for each");
  options.add("per-prompt", per_prompt, "write every prediction instead of risks");
  options.add("confusion", confusion,
              "write how often each class is predicted for each label instead");
  options.add("list-settings", list_settings,
              "only write a row for each setting that baselines have");
}

void write_setting_list(RiskOptions options, RecordWriter& output) {
  options.list_settings = false;
  if (values_of(options) != values_of(RiskOptions()))
    throw UsageError("--list-settings scores nothing, so the options for scoring do not apply");
  for (const BaselineSetting& setting : baseline_settings()) {
    output.write_row(Value::object({{"kind", "setting"},
                                    {"setting", setting.name},
                                    {"tunable", setting.is_tunable},
                                    {"methods", join(setting.methods, ",")}}));
  }
}

void evaluate_risk(const RiskOptions& options, RecordReader& input, RecordWriter& output,
                   ThreadPool& pool, Progress& progress) {
  options.baselines.check();
  options.interventions.check();
  if (options.confusion && (options.per_prompt || options.median))
    throw UsageError("--per-prompt and --median do not apply with --confusion");
  if (!options.metrics.empty() && (options.per_prompt || options.confusion))
    throw UsageError("--metric does not apply with --per-prompt or --confusion");
  if (options.per_prompt && options.median)
    warn("--median is ignored with --per-prompt, which writes predictions and no risks");
  const Value metrics = options.metrics.empty() ? Value() : join(options.metrics, ",");
  const Scoring whole{options, output, pool, set_metrics_named(metrics),
                      read_donors(options.interventions, options.pairing.count)};
  std::vector<Scoring> scorings(std::max<std::size_t>(1, options.where.size()), whole);
  for (std::size_t i = 0; i < options.where.size(); ++i) scorings[i].where = options.where[i];
  const StartMeasurement start = [&](std::span<const Model> models, const Prompts& first) {
    std::vector<std::unique_ptr<Measurement>> parts;
    parts.reserve(scorings.size());
    for (Scoring& scoring : scorings)
      parts.push_back(std::make_unique<RiskMeasurement>(scoring, models, first));
    return measure_together(std::move(parts));
  };
  measure_input(input, options.pairing, start, output, progress);
}

}  // namespace iclab

#include "analysis/risk/risk.h"

#include <algorithm>
#include <set>

#include "analysis/latents.h"
#include "analysis/predictions/outside_model.h"
#include "analysis/risk/scored_method.h"
#include "analysis/risk/scored_prompts.h"
#include "analysis/tuning/baseline_settings.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "core/warn_once.h"
#include "generation/answers.h"
#include "generation/generator.h"
#include "io/records/json.h"
#include "model/leaks.h"
#include "model/loops.h"
#include "model/provenance.h"
#include "model/runner.h"

namespace iclab {
namespace {

// What the measurements of one command, or of one of its --where, share.
struct Scoring {
  const RiskOptions& options;
  RecordWriter& output;
  ThreadPool& pool;
  const InterventionInputs& interventions;
  std::vector<SetMetric> asked{};  // by --metric
  std::vector<Metric> added{};     // likewise
  std::optional<std::string> where{};
  // A task's baselines are reported once for each coverage that its models have.
  struct Reported {
    std::set<Coverage> coverages{};
    bool has_set_aside = false;
  };
  std::map<std::string, Reported> reported{};
  // The measurements of all tasks share a model's weights, for as long as any of them lives.
  std::map<std::pair<const Model*, Detail>, std::weak_ptr<Predictor>> predictors{};
  std::map<const Model*, std::weak_ptr<const Inspector>> inspectors{};

  Reported& reported_for(const Value& task) { return reported[to_json(task, KeyOrder::sorted)]; }
};

template <class T, class Make>
std::shared_ptr<T> shared_or_made(std::weak_ptr<T>& kept, const Make& make) {
  std::shared_ptr<T> shared = kept.lock();
  if (!shared) kept = shared = make();
  return shared;
}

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

void sort_metrics(const Names& given, Scoring& scoring) {
  const Names of_points{"logit_diff", "probability", "centred_logit"};
  Names valid = names_of(SetMetric{});
  valid.insert(valid.end(), of_points.begin(), of_points.end());
  for (const std::string& name : given.empty() ? Names{} : split(join(given, ","), ',')) {
    if (std::ranges::count(valid, name) == 0) fail_unknown("metric", name, valid);
    if (std::ranges::count(of_points, name) == 0) {
      scoring.asked.push_back(from_name<SetMetric>(name));
    } else if (std::ranges::count(scoring.added, from_name<Metric>(name)) == 0) {
      scoring.added.push_back(from_name<Metric>(name));
    }
  }
}

std::vector<Reference> references_in(const BaselineSet& baselines) {
  std::vector<Reference> references;
  for (const auto& entry : baselines.entries())
    references.push_back({entry.text, entry.predictor.get()});
  return references;
}

// Each model at each of these numbers of loops, which its rows then show.
std::vector<Model> at_loop_counts(std::span<const Model> models, std::span<const Index> counts) {
  if (models.empty() && !counts.empty()) throw UsageError("the input has no model for --loops");
  std::vector<Model> looped;
  for (const Model& model : models) {
    for (const Index count : counts) {
      if (!model.spec.loop_layers)
        throw UsageError("{}: --loops needs a model that was trained with it", model.origin);
      Model& copy = looped.emplace_back(model);
      copy.spec = at_place(model.origin, [&] { return with_loops(model.spec, count); });
      copy.tags.set("loops", count);
    }
  }
  return looped;
}

// Scores every model and baseline on the prompts of one task.
class RiskMeasurement : public Measurement {
 public:
  RiskMeasurement(Scoring& scoring, std::span<const Model> models, const Prompts& first,
                  OutsideModels outside)
      : scoring_(scoring),
        options_(scoring.options),
        task_(task_field(first)),
        looped_(at_loop_counts(models, options_.loops)),
        outside_(std::move(outside)),
        lenders_(scoring.interventions, first) {
    if (!looped_.empty()) models = looped_;
    suggested_ = at_place(first.record().origin,
                          [&] { return set_metrics_named(first.record().fields.get("metrics")); });
    if (options_.generate) suggested_.clear();
    if (models.empty() && options_.interventions.any())
      throw UsageError("the input has no model to intervene in");
    if (models.empty() && outside_.empty() && options_.baselines.baselines.empty()) {
      throw UsageError(
          "the input has no model and there is no --baseline, so nothing can be scored; a model "
          "on standard input is named as -");
    }
    if (scoring.where)
      condition_ =
          at_place("--where", [&] { return LatentCondition::parse(*scoring.where, first); });
    if (options_.interventions.borrows_from_input() ||
        std::ranges::any_of(models, [&](const Model& m) { return needs_groups(m, first); }))
      prompts_.group_by(kGroupSize);
    references_ =
        std::make_unique<BaselineSet>(options_.references().of_model(false), options_.pairing,
                                      first, models.empty() ? nullptr : &models.front());
    widest_ = std::max(widest_, references_->most_classes());
    std::set<Coverage> coverages;
    for (const auto& model : outside_) coverages.insert(add_outside_model(*model));
    if (models.empty() && outside_.empty())
      coverages.insert(options_.at.value_or(Coverage::queries));
    for (const Model& model : models) coverages.insert(add_model(model, first));
    if (models.empty()) add_trained_rules(nullptr, first, Coverage::queries);
    if (models.empty()) references_for(nullptr, first);
    add_baselines(models.empty() ? nullptr : &models.front(), first,
                  first.has_tokens() ? std::set{Coverage::all} : coverages);
    if (references_->needs_input_for_tuning() ||
        (baselines_ && baselines_->needs_input_for_tuning()))
      tune_on_input(!models.empty() || !outside_.empty());
  }

  void add(const Prompts& block) override {
    next_tokens_.add(block);
    prompts_.add(block);
  }

  void finish() override {
    prompts_.finish();
    if (condition_ && !is_matched_)
      throw UsageError("--where {} matches no position that is scored",
                       scoring_.where.value_or(""));
    for (const auto& [model, number] : scored_models_) {
      if (sees_its_targets(model->spec, next_tokens_))
        methods_[number].add_fields(Value::object({{"sees_targets", true}}));
    }
    for (const ScoredMethod& method : methods_) method.require_edits_applied();
    for (const ScoredMethod& method : methods_) method.write_rows(query_examples_);
  }

 private:
  Scorecard::Heading heading_for(std::string method, Coverage coverage) const {
    Value prompts = Value::object();
    if (scoring_.where) prompts.set("where", *scoring_.where);
    return {.method = std::move(method),
            .coverage = coverage,
            .prompts = prompts.set("task", task_),
            .with_median = options_.median,
            .asked = scoring_.asked,
            .suggested = suggested_,
            .references = references_in(*references_),
            .top = options_.top};
  }

  // A model is also held against the rule of its own training task, where that is asked for.
  std::vector<Reference> references_for(const Model* model, const Prompts& first) {
    const BaselineSet& own = *trained_rules_.emplace_back(std::make_unique<BaselineSet>(
        options_.references().of_model(true), options_.pairing, first, model));
    widest_ = std::max(widest_, own.most_classes());
    std::vector<Reference> references = references_in(*references_);
    std::ranges::copy(references_in(own), std::back_inserter(references));
    return references;
  }

  Coverage add_model(const Model& model, const Prompts& first) {
    Scorecard::Heading heading = heading_for("model", coverage_of(model, options_.at));
    heading.model = model.row_fields().fill(pool_fields(model, first));
    heading.references = references_for(&model, first);
    scored_models_.emplace_back(&model, methods_.size());
    if (options_.generate) require_generative(model);
    if (options_.top) heading.texts = std::make_shared<TokenTexts>(model);
    const bool keeps_logits =
        options_.top || !heading.references.empty() || needs_all_logits(first);
    const Detail detail = keeps_logits ? Detail::outputs : Detail::summary;
    if (options_.interventions.any()) {
      const auto inspector = shared_or_made(scoring_.inspectors[&model],
                                            [&] { return std::make_shared<Inspector>(model); });
      methods_.emplace_back(
          heading, std::make_unique<Interventions>(scoring_.interventions, model, inspector),
          detail, scoring_.output);
    } else {
      predictors_.push_back(shared_or_made(scoring_.predictors[{&model, detail}], [&] {
        return options_.generate ? make_answer_generator(model)
                                 : make_model_predictor(model, default_device(), detail);
      }));
      methods_.emplace_back(heading, *predictors_.back(), scoring_.output);
    }
    const bool is_summarised = !keeps_logits && model.spec.readout.loss == Loss::cross_entropy;
    const Index numbers =
        is_summarised ? Index{sizeof(LogitSummary) / sizeof(double)} : model.spec.readout.outputs;
    widest_ = std::max(widest_, numbers * methods_.back().runs());
    add_trained_rules(&model, first, heading.coverage);
    return heading.coverage;
  }

  Coverage add_outside_model(OutsideModel& model) {
    Scorecard::Heading heading = heading_for("model", model.coverage());
    heading.model = model.row_fields();
    heading.has_probabilities = model.has_probabilities();
    methods_.emplace_back(std::move(heading), model, scoring_.output);
    return model.coverage();
  }

  // These belong to a model, so each model has its own rows of them.
  void add_trained_rules(const Model* model, const Prompts& first, Coverage coverage) {
    const BaselineOptions asked = options_.baselines.of_model(true);
    if (asked.baselines.empty()) {
      if (model != nullptr && pool_fields(*model, first).get("functions") == "new" &&
          std::ranges::count(options_.baselines.baselines, "bayes") > 0)
        warn_once(
            "bayes is the rule for these new functions; for that of the model's pool, add "
            "--baseline bayes:of=trained");
      return;
    }
    const BaselineSet& rules = *trained_rules_.emplace_back(
        std::make_unique<BaselineSet>(asked, options_.pairing, first, model));
    widest_ = std::max(widest_, rules.most_classes());
    Scorecard::Heading heading =
        heading_for("bayes", first.has_tokens() ? Coverage::all : coverage);
    heading.baseline = rules.entries()[0].predictor.get();
    heading.model = row_fields_of(*model, first);
    methods_.emplace_back(std::move(heading), *rules.entries()[0].predictor, scoring_.output);
  }

  void add_baselines(const Model* model, const Prompts& first, std::set<Coverage> coverages) {
    Scoring::Reported& reported = scoring_.reported_for(task_);
    if (reported.has_set_aside) prompts_.skip(options_.baselines.tune_count);
    std::erase_if(coverages,
                  [&](Coverage coverage) { return reported.coverages.contains(coverage); });
    if (coverages.empty()) return;
    baselines_ = std::make_unique<BaselineSet>(options_.baselines.of_model(false), options_.pairing,
                                               first, model);
    widest_ = std::max(widest_, baselines_->most_classes());
    for (const Coverage coverage : coverages) {
      for (const auto& entry : baselines_->entries()) {
        Scorecard::Heading heading = heading_for(entry.name, coverage);
        heading.baseline = entry.predictor.get();
        heading.repeats_queries = !reported.coverages.empty();
        methods_.emplace_back(std::move(heading), *entry.predictor, scoring_.output);
      }
      reported.coverages.insert(coverage);
    }
  }

  void tune_on_input(bool has_models) {
    const auto tune = [this, has_models](const std::vector<Prompts>& blocks,
                                         const std::vector<Prompts>& scored) {
      Index count = 0;
      for (const Prompts& block : blocks) count += block.count();
      if (has_models) {
        warn_once(
            fmt::format("{} prompts tune the baselines, so no model is scored on them either; to "
                        "score on all, give the settings, as in ridge:lambda=0.1",
                        count));
      }
      if (baselines_) baselines_->tune_on(blocks, scored);
      references_->tune_on(blocks, scored);
      scoring_.reported_for(task_).has_set_aside = true;
    };
    prompts_.set_aside(options_.baselines.tune_count, tune);
  }

  // In slices, since a language model's logits for a whole block would take gigabytes.
  void score(const Prompts& group, std::span<const Index> places) {
    const Prompts block = lenders_.attach_to(group);
    constexpr Index kNumbersPerSlice = Index{1} << 25;
    for (const auto& model : outside_) widest_ = std::max(widest_, model->widest());
    const Index each = widest_ * block.positions();
    const Index size = std::max<Index>(1, kNumbersPerSlice / each);
    require_memory(2 * sizeof(double) * static_cast<double>(each), "one prompt's predictions",
                   "use shorter prompts or fewer classes, or mask fewer heads at once");
    for (ScoredMethod& method : methods_) method.begin_group(block, scoring_.pool);
    for (Index start = 0; start < block.count(); start += size)
      score_slice(block.slice(start, std::min(size, block.count() - start)), places.subspan(start));
    for (const auto& [model, number] : scored_models_)
      warn_of_untrained_positions(*model, block, methods_[number].coverage());
  }

  // Only the labels know of --where and of answers, so no prediction depends on them.
  void score_slice(const Prompts& slice, std::span<const Index> places) {
    const Prompts scored = options_.generate ? only_answers_scored(slice) : slice;
    const Labels labels(condition_ ? condition_->weighted(scored) : scored,
                        {options_.at == Coverage::all, options_.generate, scoring_.added});
    const RiskReport report = options_.per_prompt  ? RiskReport::predictions
                              : options_.confusion ? RiskReport::confusion
                                                   : RiskReport::risks;
    for (const auto& model : outside_) model->go_to(places);
    query_examples_.insert(slice.positions() - slice.queries());
    std::map<Coverage, std::vector<Predictions>> shared;  // of --distance-to
    for (ScoredMethod& method : methods_) {
      const Coverage at = method.coverage();
      if (!shared.contains(at))
        shared[at] = predictions_of(references_in(*references_), slice, at, scoring_.pool);
      is_matched_ = is_matched_ || labels.scores_any(at);
      method.score(slice, labels, places, shared[at], report, scoring_.pool);
    }
  }

  Scoring& scoring_;
  const RiskOptions& options_;
  Value task_;
  std::vector<Model> looped_;
  OutsideModels outside_;
  Lenders lenders_;
  std::vector<SetMetric> suggested_;  // by the prompts
  Index widest_ = 1;                  // the most numbers that a method predicts at one position
  std::optional<LatentCondition> condition_;
  bool is_matched_ = false;
  std::vector<std::shared_ptr<Predictor>> predictors_;
  std::vector<std::pair<const Model*, std::size_t>> scored_models_;  // and the number of its method
  NextTokenWatch next_tokens_;
  std::unique_ptr<BaselineSet> baselines_;
  std::unique_ptr<BaselineSet> references_;  // of --distance-to
  std::vector<std::unique_ptr<BaselineSet>> trained_rules_;
  std::vector<ScoredMethod> methods_;
  std::set<Index> query_examples_;
  ScoredPrompts prompts_{std::bind_front(&RiskMeasurement::score, this)};
};

}  // namespace

void RiskOptions::declare(Options& options) {
  pairing.declare(options);
  baselines.declare(options, "also score this method");
  options
      .add("predictions", predictions, "also score another program's predictions for the prompts")
      .shown_as("[NAME=]FILE");
  options
      .add("distance-to", distance_to,
           "also say how far each method's predictions are from this baseline's")
      .shown_as("NAME[:KEY=VALUE,..]");
  options.add("at", at,
              "score only the queries, or each position apart; unset, where the model was trained");
  options.add("where", where, "score only the prompts or points where that array has this value")
      .shown_as("ARRAY=VALUE");
  interventions.declare(options, "also score");
  options.add("mask-each-head", interventions.mask_each_head,
              "also score with each head masked in turn, and give its importance");
  options
      .add("metric", metrics,
           "also give logit_diff, probability or centred_logit; or matthews, f1, pearson or "
           "spearman, over all queries")
      .shown_as("NAME");
  options.add("loops", loops, {1, kLayers.high},
              "score a looped model with each of these numbers of loops");
  options.add(
      "generate", generate,
      "instead, have models generate the answer that ends each prompt, and score exact_match");
  options.add("median", median, "add the median over prompts, which keeps a number for each");
  options.add("per-prompt", per_prompt, "write every prediction instead of risks");
  options.add("top", top, kSize,
              "with that, a row for each of so many likeliest classes or tokens");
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
  options.references().check();
  if (!options.distance_to.empty() && (options.per_prompt || options.confusion || options.generate))
    throw UsageError("--distance-to does not apply with --per-prompt, --confusion or --generate");
  if (options.top && (!options.per_prompt || options.generate))
    throw UsageError("--top needs --per-prompt, and does not apply with --generate");
  if (options.confusion && (options.per_prompt || options.median))
    throw UsageError("--per-prompt and --median do not apply with --confusion");
  if (options.generate && (options.at || options.confusion || !options.metrics.empty()))
    throw UsageError(
        "--generate scores whole answers, so --at, --confusion and --metric do not apply");
  if (options.per_prompt && options.median)
    warn("--median is ignored with --per-prompt, which writes predictions and no risks");
  const InterventionInputs interventions(options.interventions, options.pairing.count);
  Scoring whole{options, output, pool, interventions};
  sort_metrics(options.metrics, whole);
  if ((options.per_prompt && !whole.asked.empty()) ||
      (options.confusion && !options.metrics.empty()))
    throw UsageError("this --metric does not apply with --per-prompt or --confusion");
  std::vector<Scoring> scorings(std::max<std::size_t>(1, options.where.size()), whole);
  for (std::size_t i = 0; i < options.where.size(); ++i) scorings[i].where = options.where[i];
  PredictionFiles files(options.predictions, options.at, options.pairing.count.has_value());
  const StartMeasurement start = [&](std::span<const Model> models, const Prompts& first) {
    std::vector<std::unique_ptr<Measurement>> parts;
    parts.reserve(scorings.size() + 1);
    auto feed = files.feed_for(first);
    for (Scoring& scoring : scorings)
      parts.push_back(std::make_unique<RiskMeasurement>(scoring, models, first, feed->subscribe()));
    parts.insert(parts.begin(), std::move(feed));
    return measure_together(std::move(parts));
  };
  measure_input(input, options.pairing, start, output, progress);
}

}  // namespace iclab

#include "training/validation.h"

#include <cmath>

#include "core/error.h"
#include "math/mean.h"
#include "model/provenance.h"
#include "model/runner.h"
#include "tasks/text/corpus.h"

namespace iclab {
namespace {

constexpr Index kValidationPrompts = 1024;

// Over the scored points of a prompt, each times its weight.
struct PromptSums {
  double loss = 0;
  double right = 0;
  double weight = 0;
};

void add_point(PromptSums& sums, const Predictions& predictions, const Prompt<double>& p,
               Index prompt, Index t) {
  const double weight = p.weight_at(t);
  sums.weight += weight;
  if (predictions.are_logits) {
    const LogitSummary summary = predictions.summary(prompt, t, p.y[t], p.foil);
    sums.loss += weight * summary.cross_entropy();
    if (summary.best == static_cast<Index>(p.y[t])) sums.right += weight;
    return;
  }
  double total = 0;
  for (Index j = 0; j < p.label_dim; ++j)
    total += std::pow(predictions.at(prompt, t)[j] - p.y[t * p.label_dim + j], 2);
  sums.loss += weight * total / static_cast<double>(p.label_dim);
}

std::vector<PromptSums> sums_of(const Predictions& predictions, const Prompts& block) {
  const PromptViews<double> prompts(block);
  std::vector<PromptSums> sums(block.count());
  for (Index i = 0; i < prompts.size(); ++i) {
    for (Index t = predictions.first; t < prompts[i].length; ++t) {
      if (prompts[i].weight_at(t) > 0) add_point(sums[i], predictions, prompts[i], i, t);
    }
  }
  return sums;
}

// So that prompts which the model cannot take end the run before its first step.
void require_scorable(const Model& model, std::span<const Prompts> blocks) {
  const Network network(model.spec);
  const PassPlanner planner(network, default_device());
  bool is_scored = false;
  for (const Prompts& block : blocks) {
    const PromptViews<double> prompts(block);
    planner.require_fit(block, prompts, 1, Use::scoring);
    for (const Prompt<double>& p : prompts.all()) {
      for (Index t = first_covered(p, model.spec.readout.loss_on); t < p.length; ++t)
        is_scored = is_scored || p.weight_at(t) > 0;
    }
  }
  if (!is_scored) throw UsageError("no point is scored: every weight is 0 or every target -1");
}

}  // namespace

Validation::Validation(const TrainPlan& plan, const Model& start, const Prompts& first,
                       ThreadPool& pool)
    : steps_(plan.train.steps),
      every_(plan.output.validate_every.value_or(std::max<Index>(1, steps_ / 20))),
      pool_(pool) {
  // Once it is trained, the model will have the task and the class names of these prompts.
  Model model = start;
  TrainingRuns runs;
  runs.add(first, first.count());
  runs.describe(model, "");
  const OutputOptions& options = plan.output;
  at_place("--validate", [&] {
    options.validate == kHeldOut ? draw_held_out(model, options.validate_count)
                                 : read(options.validate, model, options.validate_count);
    require_scorable(model, blocks_);
  });
}

void Validation::draw_held_out(const Model& model, std::optional<Index> count) {
  if (!is_our_task(model.task))
    throw UsageError("held-out needs prompts of gen-task; for your own, name a file of others");
  const PromptSource source = PromptSource::held_out_for(trained_data_of(model), Value::object());
  const Index total =
      count.value_or(prompts_left_in(source.description()).value_or(kValidationPrompts));
  std::optional<Alignment> alignment;
  source.for_blocks(total, [&](const Prompts& block) {
    if (blocks_.empty()) {
      require_memory(static_cast<double>(block.record().tensor_bytes()) *
                         static_cast<double>(total) / static_cast<double>(block.count()),
                     "holding the prompts", "give a smaller --validate-count");
      if (block.task().has("hash")) alignment.emplace(model, block);
    }
    blocks_.push_back(alignment ? alignment->apply(block) : block);
  });
}

void Validation::read(const std::string& path, const Model& model, std::optional<Index> count) {
  if (path == "-") throw UsageError("standard input is for the training prompts; name a file");
  RecordReader reader({path});
  PromptQueue queue(reader);
  queue.align_with(model, true);
  warn_of_other_vocabulary(model, queue.front());
  if (!count && queue.front().is_endless() && !reader.file_is_finite()) count = kValidationPrompts;
  PromptGatherer gatherer;
  Index taken = 0;
  double bytes = 0;
  while (taken != count) {
    const auto block = queue.next();
    if (!block) break;
    const Index wanted = std::min(block->count(), count.value_or(kMaxCount) - taken);
    require_memory(bytes += static_cast<double>(block->record().tensor_bytes()),
                   "holding the prompts", "give a --validate-count");
    if (auto full = gatherer.add(block->slice(0, wanted))) blocks_.push_back(std::move(*full));
    taken += wanted;
  }
  if (count && taken < *count)
    throw UsageError("{} has {} prompts, fewer than --validate-count {}", path, taken, *count);
  blocks_.push_back(gatherer.finish().value());
}

void Validation::warn_if_trained_on(const Model& model) {
  if (has_warned_) return;
  TrainingPromptWatch watch(model);
  has_warned_ =
      std::ranges::any_of(blocks_, [&](const Prompts& block) { return watch.recognises(block); });
  if (has_warned_)
    warn("the model is trained on the prompts of --validate, so that loss flatters it");
}

Value Validation::measure(const Model& model) {
  warn_if_trained_on(model);
  const auto predictor = make_model_predictor(model, default_device(), Detail::summary);
  RunningMean loss;
  RunningMean accuracy;
  for (const Prompts& block : blocks_) {
    const Predictions predictions = predictor->predict(block, model.spec.readout.loss_on, pool_);
    for (const PromptSums& sums : sums_of(predictions, block)) {
      if (sums.weight == 0) continue;
      loss.add(sums.loss / sums.weight, sums.weight);
      accuracy.add(sums.right / sums.weight, sums.weight);
    }
  }
  Value fields = Value::object();
  loss.write_to(fields, "validation_loss", "validation_loss_se");
  // The prompts of a table share its rows, so an error over prompts would be too small.
  if (!blocks_.front().has_tokens() && blocks_.front().find("row_keys") != nullptr)
    fields.take("validation_loss_se");
  if (model.spec.readout.loss == Loss::cross_entropy && !fields.has("error"))
    fields.set("validation_accuracy", accuracy.mean());
  return fields;
}

}  // namespace iclab

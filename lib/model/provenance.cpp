#include "model/provenance.h"

#include <algorithm>

#include "core/error.h"
#include "core/hash.h"
#include "tasks/source.h"

namespace iclab {
namespace {

constexpr std::size_t kMostRuns = 64;

// Of its inputs as float32, so the same in every encoding.
std::string fingerprint(const Prompts& block, Index prompt) {
  const Tensor inputs = block.at(block.has_tokens() ? "tokens" : "x").slice(prompt, 1);
  return Hash().add(inputs.converted(DType::f32).bytes()).digest();
}

bool run_overlaps(const Value& run, const Prompts& block) {
  const Value& trained = run.get("task");
  const Value& scored = block.task();
  if (!is_our_task(trained) || !is_our_task(scored)) return false;
  const auto same = [&](std::string_view key) { return trained.get(key) == scored.get(key); };
  if (trained.has("hash")) return same("hash") && (same("split") || !same("world-seed"));
  if (distribution_of(trained) != distribution_of(scored) || !same("seed") || !same("split"))
    return false;
  const Index start = trained.at("first").as_integer();
  const Index first = scored.at("first").as_integer() + (block.place() ? block.place()->first : 0);
  return first < start + run.at("prompts").as_integer() && start < first + block.count();
}

}  // namespace

void TrainingRuns::add(const Prompts& block, Index count) {
  if (prompts_ == 0) first_prompt_ = fingerprint(block, 0);
  prompts_ += count;
  if (!runs_.empty() && runs_.back().task == block.task()) {
    runs_.back().prompts += count;
    return;
  }
  if (!runs_.empty() && distribution_of(runs_.front().task) != distribution_of(block.task()))
    is_mixed_ = true;
  if (runs_.size() < kMostRuns) runs_.push_back({block.task(), count});
}

void TrainingRuns::describe(Model& model, const Model& start,
                            const std::string& prompts_hash) const {
  if (prompts_ == 0) return;
  Value runs = start.trained_on.has("runs") ? start.trained_on.get("runs") : Value::Array{};
  for (const auto& run : runs_) {
    if (run.task.is_null()) continue;
    runs.as_array().push_back(Value::object({{"task", run.task}, {"prompts", run.prompts}}));
    if (is_our_task(run.task)) {
      model.history.as_array().push_back(
          Value::object({{"tool", "gen-task"}, {"options", run.task}}));
    }
  }
  model.task = is_mixed_ ? Value() : runs_.front().task;
  model.trained_on = Value::object({{"prompts", prompts_},
                                    {"hash", prompts_hash},
                                    {"first_prompt", first_prompt_},
                                    {"runs", runs}});
}

bool was_trained_on(const Model& model, const Prompts& block) {
  const Value& runs = model.trained_on.get("runs");
  if (runs.is_array() && std::ranges::any_of(runs.as_array(), [&](const Value& run) {
        return run_overlaps(run, block);
      })) {
    return true;
  }
  if (!model.trained_on.has("first_prompt") ||
      (is_our_task(model.task) && is_our_task(block.task())))
    return false;
  for (Index i = 0; i < block.count(); ++i) {
    if (model.trained_on.get("first_prompt") == fingerprint(block, i)) return true;
  }
  return false;
}

void warn_of_other_vocabulary(const Model& model, const Prompts& block) {
  const Value& own = model.imported.get("vocabulary-hash");
  const Value& used = block.task().get("vocabulary-hash");
  if (own.is_null() || used.is_null() || own == used) return;
  warn(
      fmt::format("{}: the prompts have the tokens of another vocabulary; give gen-task this "
                  "model as --vocabulary",
                  model.origin));
}

}  // namespace iclab

#include "model/provenance.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "core/hash.h"
#include "tasks/source.h"

namespace iclab {
namespace {

constexpr std::size_t kMostRuns = 64;
constexpr Index kOpeningPrompts = 32;

// A hash of one prompt's inputs as float32, which is the same in every encoding.
std::string fingerprint(const Prompts& block, Index prompt) {
  const Tensor inputs = block.at(block.has_tokens() ? "tokens" : "x").slice(prompt, 1);
  return Hash().add(inputs.converted(DType::f32).bytes()).digest();
}

bool may_recur_by_chance(const Prompts& block, Index prompt) {
  if (block.has_tokens()) return true;
  const Tensor x = block.at("x").slice(prompt, 1).converted(DType::f32);
  return std::ranges::all_of(x.values<float>(), [](float v) { return std::trunc(v) == v; });
}

std::string digest_of(const std::deque<std::string>& fingerprints) {
  Hash hash;
  for (const std::string& text : fingerprints) hash.add(text);
  return hash.digest();
}

bool run_overlaps(const TaskRun& run, const Prompts& block) {
  const Value& trained = run.task;
  const Value& scored = block.task();
  if (!is_our_task(trained) || !is_our_task(scored)) return false;
  const auto same = [&](std::string_view key) { return trained.get(key) == scored.get(key); };
  if (trained.has("hash")) return same("hash") && (same("split") || !same("world-seed"));
  if (distribution_of(trained) != distribution_of(scored) || !same("seed") || !same("split"))
    return false;
  const Index start = trained.at("first").as_integer();
  const Index first = scored.at("first").as_integer() + (block.place() ? block.place()->first : 0);
  return first < start + run.prompts && start < first + block.count();
}

}  // namespace

// A block may come in several parts, one after another.
void TrainingRuns::extend_opening(const Prompts& block, Index count) {
  for (Index i = 0; i < count && std::ssize(opening_) < kOpeningPrompts; ++i) {
    opening_.push_back(fingerprint(block, taken_));
    taken_ = (taken_ + 1) % block.count();
  }
}

void TrainingRuns::add(const Prompts& block, Index count) {
  if (prompts_ == 0) {
    first_prompt_ = fingerprint(block, 0);
    keeps_opening_ = !is_our_task(block.task()) && may_recur_by_chance(block, 0);
  }
  if (keeps_opening_) extend_opening(block, count);
  prompts_ += count;
  if (!runs_.empty() && runs_.back().task == block.task()) {
    runs_.back().prompts += count;
    return;
  }
  if (!runs_.empty() && distribution_of(runs_.front().task) != distribution_of(block.task()))
    is_mixed_ = true;
  if (runs_.size() < kMostRuns) runs_.push_back({block.task(), count});
}

void TrainingRuns::describe(Model& model, const std::string& prompts_hash) const {
  if (prompts_ == 0) return;
  TrainedOn trained{.prompts = prompts_, .hash = prompts_hash, .first_prompt = first_prompt_};
  if (model.trained_on) trained.runs = model.trained_on->runs;
  for (const auto& run : runs_) {
    if (run.task.is_null()) continue;
    trained.runs.push_back({run.task, run.prompts});
    if (is_our_task(run.task)) model.history.push_back({.tool = "gen-task", .options = run.task});
  }
  if (keeps_opening_) trained.opening = {std::ssize(opening_), digest_of(opening_)};
  model.task = is_mixed_ ? Value() : runs_.front().task;
  model.trained_on = std::move(trained);
}

bool TrainingPromptWatch::completes_opening(std::string fingerprint) {
  const TrainedOn& trained = *model_->trained_on;
  latest_.push_back(std::move(fingerprint));
  if (std::ssize(latest_) < kOpeningPrompts && trained.opening->prompts != std::ssize(latest_))
    return false;
  const bool is_whole =
      trained.first_prompt == latest_.front() && trained.opening->hash == digest_of(latest_);
  latest_.pop_front();
  return is_whole;
}

bool TrainingPromptWatch::recognises(const Prompts& block) {
  if (!model_->trained_on) return false;
  const TrainedOn& trained = *model_->trained_on;
  if (std::ranges::any_of(trained.runs,
                          [&](const TaskRun& run) { return run_overlaps(run, block); }))
    return true;
  if (is_our_task(model_->task) && is_our_task(block.task())) return false;
  for (Index i = 0; i < block.count(); ++i) {
    std::string own = fingerprint(block, i);
    // A model that knows only its first prompt can at least ask that it come first again.
    const bool is_first = std::exchange(is_at_start_, false);
    if (trained.opening
            ? completes_opening(std::move(own))
            : trained.first_prompt == own && (is_first || !may_recur_by_chance(block, i)))
      return true;
  }
  return false;
}

void warn_of_other_vocabulary(const Model& model, const Prompts& block) {
  const Value& used = block.task().get("vocabulary-hash");
  if (!model.imported || model.imported->vocabulary_hash.empty() || used.is_null() ||
      used == model.imported->vocabulary_hash)
    return;
  warn(
      fmt::format("{}: the prompts have the tokens of another vocabulary; give gen-task this "
                  "model as --vocabulary",
                  model.origin));
}

}  // namespace iclab

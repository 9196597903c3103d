#include "model/provenance.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "core/hash.h"
#include "core/warn_once.h"
#include "tasks/tables/name_index.h"
#include "tasks/tables/table_schema.h"

namespace iclab {
namespace {

constexpr std::size_t kMostRuns = 64;
constexpr Index kOpeningPrompts = 32;
// Their keys take 6 MB of the 16 that a record's header has. A model of more rows lists none, and
// its file is read again to find them.
constexpr std::size_t kMostRows = std::size_t{1} << 19;

bool has_row_keys(const Prompts& block) {
  return block.find("row_keys") != nullptr && is_our_task(block.task());
}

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
  if (run.is_keyed && has_row_keys(block) &&
      run.key_columns == TableSchema::of_task(scored).names())
    return false;  // the keys decide
  if (scored.has("seen-rows")) return false;
  const bool same_sides =
      same("world-seed") && (trained.get("name") != "table" || same("test-share"));
  if (trained.has("hash")) return same("hash") && (same("split") || !same_sides);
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

void TrainingRuns::add_rows(const Prompts& block, Index count) {
  const Index first = std::exchange(keyed_, (keyed_ + count) % block.count());
  if (!has_row_keys(block) || rows_.size() > kMostRows) return;
  const Tensor keys = block.at("row_keys").slice(first, count).converted(DType::i64);
  for (const RowKey key : keys.values<RowKey>()) rows_.insert(key & ((RowKey{1} << 48) - 1));
}

void TrainingRuns::add_classes(const Prompts& block) {
  const Names names = class_names_of_task(block.task());
  if (names.empty() || has_class_conflict_ || names == class_names_) return;
  if (class_names_.empty()) {
    class_names_ = names;
    return;
  }
  has_class_conflict_ = true;
  if (!block.has_tokens()) return;  // with examples in the prompt, tables need not agree
  warn(fmt::format("some prompts number the classes {} and others {}; put the texts in one file",
                   excerpt(join(class_names_)), excerpt(join(names))));
}

Value TrainingRuns::task() const { return without_schema(runs_.back().task); }

void TrainingRuns::add(const Prompts& block, Index count) {
  if (prompts_ == 0) {
    first_prompt_ = fingerprint(block, 0);
    keeps_opening_ = !is_our_task(block.task()) && may_recur_by_chance(block, 0);
  }
  if (keeps_opening_) extend_opening(block, count);
  add_rows(block, count);
  prompts_ += count;
  if (!runs_.empty() && runs_.back().task == block.task()) {
    runs_.back().prompts += count;
    return;
  }
  if (!runs_.empty() && distribution_of(runs_.front().task) != distribution_of(block.task()))
    is_mixed_ = true;
  add_classes(block);
  if (runs_.size() < kMostRuns) runs_.push_back({block.task(), count, has_row_keys(block)});
}

void TrainingRuns::describe(Model& model, const std::string& prompts_hash) const {
  if (prompts_ == 0) return;
  TrainedOn trained{.prompts = prompts_, .hash = prompts_hash, .first_prompt = first_prompt_};
  // What an imported model, or one that did not count, has met before is unknown.
  if (!model.imported && (!model.trained_on || model.trained_on->longest > 0))
    trained.longest = std::max(longest_, model.trained_on ? model.trained_on->longest : 0);
  if (model.trained_on) trained.runs = model.trained_on->runs;
  if (model.trained_on) trained.rows = model.trained_on->rows;
  const bool lists_rows = trained.rows.size() + rows_.size() <= kMostRows;
  if (lists_rows) {
    trained.rows.insert(trained.rows.end(), rows_.begin(), rows_.end());
    std::ranges::sort(trained.rows);
    trained.rows.erase(std::unique(trained.rows.begin(), trained.rows.end()), trained.rows.end());
  }
  for (const auto& run : runs_) {
    if (run.task.is_null()) continue;
    const Value task = without_schema(run.task);
    trained.runs.push_back(
        {task, run.prompts, run.is_keyed && lists_rows, TableSchema::of_task(run.task).names()});
    if (is_our_task(task)) model.history.push_back({.tool = "gen-task", .options = task});
  }
  const ReadoutSpec& readout = model.spec.readout;
  if (!class_names_.empty()) {
    const bool name_outputs = !has_class_conflict_ && readout.loss == Loss::cross_entropy &&
                              std::ssize(class_names_) == readout.outputs;
    model.class_names = name_outputs ? class_names_ : Names();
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
  if (has_row_keys(block) && !trained.rows.empty()) {
    const Tensor keys = block.at("row_keys").converted(DType::i64);
    const auto is_trained = [&](RowKey key) {
      return std::ranges::binary_search(trained.rows, key);
    };
    if (std::ranges::any_of(keys.values<RowKey>(), is_trained)) return true;
  }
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

Names class_names_of_task(const Value& task) {
  if (!is_our_task(task) || task.get("scramble") == true) return {};
  return names_from(task.get(task.has("labels") ? "labels" : "class-names"));
}

Names class_names_of(const Model& model) {
  return model.class_names.empty() ? class_names_of_task(model.task) : model.class_names;
}

TrainedData trained_data_of(const Model& model) {
  TrainedData trained{
      .task = model.task, .dim = model.spec.encoder.dim, .class_names = class_names_of(model)};
  if (!model.trained_on) return trained;
  trained.rows = model.trained_on->rows;
  for (const TaskRun& run : model.trained_on->runs) {
    if (!is_our_task(run.task) || !run.task.has("hash")) continue;
    // GLUE's sides are its own two files, which are always scored whole.
    if (!run.is_keyed && run.task.get("name") != "glue")
      trained.unkeyed_runs.push_back({run.task, run.prompts});
    if (!run.key_columns.empty() && std::ranges::count(trained.key_columns, run.key_columns) == 0)
      trained.key_columns.push_back(run.key_columns);
  }
  return trained;
}

const PromptSource& HeldOutSources::of(const Model& model, const Value& changes) {
  TrainedData trained = trained_data_of(model);
  const auto has_same_rows = [&] {
    if (trained.rows == trained_.rows) return true;
    return !source_->description().has("seen-rows") && trained.key_columns.size() <= 1 &&
           !trained.has_any_row(
               source_->task().row_keys({.split = Split::test, .count = kMaxCount}));
  };
  if (!source_ || trained.task != trained_.task || trained.unkeyed_runs != trained_.unkeyed_runs ||
      !has_same_rows())
    source_ = at_place(model.origin, [&] { return PromptSource::held_out_for(trained, changes); });
  trained_ = std::move(trained);
  return *source_;
}

void warn_of_untrained_positions(const Model& model, const Prompts& block, Coverage coverage) {
  if (!model.trained_on) return;
  if (!block.has_tokens() && coverage == Coverage::all &&
      model.spec.readout.loss_on == Coverage::queries)
    warn_once(
        "the model was trained only at its queries, so its scores at the examples are untrained");
  Index trained = model.trained_on->longest;
  if (trained == 0 && is_our_task(model.task) && model.trained_on->runs.size() == 1)
    trained = model.task.integer("examples").value_or(0);
  Index scored = block.has_tokens() ? block.positions() : block.positions() - block.queries();
  if (const Tensor* lengths = block.has_tokens() ? block.find("lengths") : nullptr) {
    const Tensor numbers = lengths->converted(DType::i64);
    scored = std::ranges::max(numbers.values<Index>());
  }
  if (trained == 0 || scored <= trained) return;
  warn_once(fmt::format(
      "the model was trained on at most {} {}, so its scores beyond that measure extrapolation",
      trained, block.has_tokens() ? "tokens" : "examples"));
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

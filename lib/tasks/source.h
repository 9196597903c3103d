#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "io/records/prompts.h"
#include "tasks/task.h"

namespace iclab {

// Which prompts of a task are drawn.
struct Sampling {
  Index seed = 0;
  Split split = Split::train;
  Index first = 0;
  Index world_seed = 0;

  void declare(Options& options);
};

// A task that is ready to be drawn from.
class PromptSource {
 public:
  // `settings` holds options of the task and of Sampling.
  PromptSource(std::string_view name, const Value& settings);
  // The task that `description` gave, with some options changed.
  static PromptSource stored(const Value& description, const Value& changes = {});
  // The same where a file's sides were moved for this model's sake.
  static PromptSource stored_for(const TrainedData& trained, const Value& description,
                                 const Value& changes);
  // The same on its test split at seed 0, where all models of a task meet the same prompts.
  static PromptSource held_out(const Value& description, const Value& changes = {});
  // The same for a model: no row of a file that it was trained on is among them.
  static PromptSource held_out_for(const TrainedData& trained, const Value& changes = {});
  // Test prompts of the task `name` for a model, which may have been trained on another task.
  static PromptSource for_model(std::string_view name, const Value& changes,
                                const TrainedData& trained);

  // The `task` field of records: the name, and every option.
  const Value& description() const { return description_; }
  const Task& task() const { return *task_; }
  const Sampling& sampling() const { return sampling_; }

  // The block that starts at prompt `first` of a run of `total`.
  Prompts block(Index first, Index total) const;

  template <class Visit>
  void for_blocks(Index total, const Visit& visit) const {
    for (Index first = 0; first < total; first += size_from(first)) visit(block(first, total));
  }
  // The same blocks in the same order, drawn several at a time.
  void for_blocks(Index total, ThreadPool& pool,
                  const std::function<void(const Prompts&)>& visit) const;

 private:
  PromptSource(std::string_view name, const Value& stored, const Value& settings,
               const TrainedData& trained);
  Index size_from(Index first) const;  // of the block that starts there

  std::shared_ptr<Task> task_;  // its Bayes rule may share it
  Sampling sampling_;
  Value description_;
  Index block_size_ = 1;
};

// Whether gen-task wrote this description, so that more prompts can be drawn from it.
bool is_our_task(const Value& description);
// The description without what tells two runs of one distribution apart.
Value distribution_of(Value description);

}  // namespace iclab

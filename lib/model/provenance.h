#pragma once

#include <deque>
#include <string>
#include <unordered_set>

#include "io/records/prompt_views.h"
#include "model/model.h"
#include "tasks/source.h"

// What a model remembers of the prompts that it was trained on, in its `trained_on` field.
namespace iclab {

// Counts the prompts of each run of a task as they are consumed.
class TrainingRuns {
 public:
  void add(const Prompts& block, Index count);
  void note_length(Index examples_or_tokens) { longest_ = std::max(longest_, examples_or_tokens); }
  // The task of the latest run, once there is one.
  Value task() const;
  // Sets the model's `task` and `class_names`, and adds these runs to its `trained_on` and its
  // `history`.
  void describe(Model& model, const std::string& prompts_hash) const;

 private:
  void extend_opening(const Prompts& block, Index count);
  void add_rows(const Prompts& block, Index count);
  void add_classes(const Prompts& block);

  struct Run {
    Value task;
    Index prompts;
    bool is_keyed;
  };
  std::vector<Run> runs_;
  bool is_mixed_ = false;
  Index longest_ = 0;
  Index prompts_ = 0;
  std::string first_prompt_;
  bool keeps_opening_ = false;
  std::deque<std::string> opening_;  // the fingerprints of the first prompts
  Index taken_ = 0;                  // of the block that they have reached
  std::unordered_set<RowKey> rows_;
  Index keyed_ = 0;  // prompts of the latest block whose rows have been added
  Names class_names_;
  bool has_class_conflict_ = false;
};

// Looks through a stream for prompts, or rows of a table, that are known to have trained a model.
// One prompt of real numbers settles it. Tokens and whole numbers recur by chance, so of those the
// first few must come again in their order.
class TrainingPromptWatch {
 public:
  explicit TrainingPromptWatch(const Model& model) : model_(&model) {}
  bool recognises(const Prompts& block);

 private:
  bool completes_opening(std::string fingerprint);

  const Model* model_;
  bool is_at_start_ = true;
  std::deque<std::string> latest_;
};

// The names of a model's classes, or of those of prompts, by number. Empty if they have none.
Names class_names_of(const Model& model);
Names class_names_of_task(const Value& task);

TrainedData trained_data_of(const Model& model);

// Test prompts of each model's own task. A file is read again only if the model needs other rows.
class HeldOutSources {
 public:
  const PromptSource& of(const Model& model, const Value& changes);

 private:
  std::optional<PromptSource> source_;
  TrainedData trained_;
};

// Scores at places that training never reached measure extrapolation. `coverage` is what is scored.
void warn_of_untrained_positions(const Model& model, const Prompts& block, Coverage coverage);

// Texts that were cut with another model's vocabulary would give plausible nonsense.
void warn_of_other_vocabulary(const Model& model, const Prompts& block);

}  // namespace iclab

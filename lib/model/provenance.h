#pragma once

#include <string>

#include "model/model.h"
#include "records/prompt_views.h"

// What a model remembers of the prompts that it was trained on, in its `trained_on` field.
namespace iclab {

// Counts the prompts of each run of a task as they are consumed.
class TrainingRuns {
 public:
  void add(const Prompts& block, Index count);
  // That of the latest run, once there is one.
  const Value& task() const { return runs_.back().task; }
  // Sets `task`, `trained_on` and gen-task's part of `history`, after those of `start`.
  void describe(Model& model, const Model& start, const std::string& prompts_hash) const;

 private:
  struct Run {
    Value task;
    Index prompts;
  };
  std::vector<Run> runs_;
  bool is_mixed_ = false;
  Index prompts_ = 0;
  std::string first_prompt_;
};

// Whether any of these prompts, or for a table any of its rows, is known to have trained the model.
bool was_trained_on(const Model& model, const Prompts& block);

// Texts that were cut with another model's vocabulary would give plausible nonsense.
void warn_of_other_vocabulary(const Model& model, const Prompts& block);

}  // namespace iclab

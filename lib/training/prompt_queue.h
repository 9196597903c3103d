#pragma once

#include <deque>
#include <optional>

#include "io/records/reader.h"
#include "model/alignment.h"
#include "model/leaks.h"
#include "model/presets/preset.h"

namespace iclab {

// The prompts that `train` reads, with a look ahead for their sizes.
class PromptQueue {
 public:
  explicit PromptQueue(RecordReader& reader) : reader_(reader) {}

  std::optional<Prompts> next();
  // Reads all of a finite input ahead, and returns the number of prompts.
  Index hold_all();
  // From the first block if it is gen-task's, and otherwise from the first `prompts` prompts.
  PromptSizes sizes(Index prompts);
  // Of the first `prompts` prompts that have been read ahead.
  NextTokenWatch next_token_watch(Index prompts);
  const Prompts& front();
  // From now on the prompts, also those read ahead, are in this model's terms.
  void align_with(Model model, bool keeps_head);

 private:
  bool read_ahead();
  void align(Prompts& block);

  RecordReader& reader_;
  std::deque<Prompts> ahead_;
  Index prompts_read_ = 0;
  double bytes_read_ = 0;
  std::optional<Model> model_;
  bool keeps_head_ = true;
  std::vector<std::pair<Value, Alignment>> alignments_;  // by task
};

}  // namespace iclab

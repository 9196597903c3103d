#pragma once

#include "training/outputs/event_file.h"
#include "training/outputs/journal.h"
#include "training/trainer.h"
#include "training/validation.h"

// What a run writes as it goes. Given the step of a checkpoint, each goes on from there.
namespace iclab {

// The rows of --log.
class TrainingLog {
 public:
  TrainingLog(const TrainPlan& plan, std::optional<Validation> validation,
              std::optional<Index> resumed_step);
  // Then no later step may start before this one has been added.
  bool validates_at(Index step) const { return validation_ && validation_->is_due(step); }
  // A step's task is known when it starts, and its result may come after the next has started.
  void note_start(const Trainer& trainer);
  void add(const Trainer& trainer, const StepResult& result);

 private:
  bool has_row_for(Index step) const;

  const TrainOptions& options_;
  Index every_;
  std::optional<Validation> validation_;
  std::optional<Journal> journal_;
  std::optional<EventFile> events_;
  std::map<Index, Value> task_of_step_;
};

// The models of --emit-every and --emit-at. Beside a checkpoint it keeps a copy of them, and writes
// those again on resuming, so that the output is that of an unbroken run.
class Emitter {
 public:
  Emitter(const OutputOptions& options, RecordWriter& output, std::optional<Index> resumed_step,
          Index emitted);
  void emit(const Trainer& trainer);
  Index count() const { return count_; }

 private:
  RecordWriter& output_;
  std::optional<Journal> copies_;
  Index count_;
};

}  // namespace iclab

#pragma once

#include <memory>

#include "model/provenance.h"
#include "nn/passes.h"
#include "training/options.h"
#include "training/prompt_queue.h"

namespace iclab {

// Cuts the input into batches: each prompt once, or with --epochs all of them again and again.
class Batches {
 public:
  virtual ~Batches() = default;

  // Valid until the next call. If it throws, nothing has been counted.
  virtual PromptSpan next() = 0;
  // A hash of the prompts so far, whatever their encoding and however they were cut into blocks.
  virtual std::string digest() const = 0;

  const TrainingRuns& runs() const { return runs_; }
  Index epoch() const { return epoch_; }
  Index position() const { return position_; }  // prompts taken in this epoch

 protected:
  TrainingRuns runs_;
  Index epoch_ = 0;
  Index position_ = 0;
};

// The batches throw if the network cannot take a prompt, or if `passes_at_once` passes would not
// fit in memory.
std::unique_ptr<Batches> make_batches(PromptQueue& queue, const TrainOptions& options,
                                      const PassPlanner& planner, Index passes_at_once);

}  // namespace iclab

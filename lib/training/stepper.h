#pragma once

#include <deque>

#include "nn/passes.h"
#include "training/optimizers/optimizer.h"
#include "training/summed_gradient.h"

namespace iclab {

struct StepResult {
  double loss = 0;
  double gradient_norm = 0;  // before clipping
  double scored_weight = 0;
  Index step = 0;
};

// One training step. The batch is cut by its shapes and the device's policy alone, and the parts'
// gradients are added in order, so threads do not change the result.
class Stepper {
 public:
  // `start` has the weights, and if it is a checkpoint the optimiser's state.
  Stepper(const Network& network, const TrainOptions& options, const Model& start, ThreadPool& pool,
          Device& device = default_device());

  // The step leaves the weights as they were if the loss or the gradient is not finite.
  void start(Index number, PromptSpan batch);
  // Waits for the earliest step that is unfinished.
  StepResult finish();
  Index unfinished() const { return std::ssize(unfinished_); }
  // So many may be unfinished when the next one starts. One keeps a GPU busy meanwhile.
  Index lead() const { return device_.host_runs_ahead() ? 1 : 0; }

  const PassPlanner& planner() const { return planner_; }
  // How many passes of `prompts_per_pass` take as much memory as a step holds at once.
  Index passes_at_once() const;
  // On the CPU both are views, which change with the next step.
  TensorMap weights() const;
  TensorMap optimizer_state() const { return optimizer_.state(); }

 private:
  // How a step's batch is cut, and what all its passes share.
  struct StepPlan {
    Index number = 0;
    Index per_pass = 1;  // the most prompts
    Index unit = 1;      // cuts are at multiples of this many
    Index shards = 1;
    Index most_at_once = 1;  // passes, in memory
    double total_weight = 0;
    std::optional<LoopRange> loops{};
  };
  struct alignas(64) Worker {
    Tape tape;
  };
  // A pass that waits for its gradient to be summed. Threads that have no pass of their own help.
  struct HeldPass {
    HeldPass(Device& device, Precision precision, Index threads)
        : helpers(threads), tape(device, precision, threads > 1 ? &helpers : nullptr) {}
    ThreadPool helpers;
    Tape tape;
    Var loss = nullptr;
  };

  StepPlan plan_step(Index number, PromptSpan batch) const;
  Sharing sharing() const { return planner_.policy().sharing; }
  Var run_pass(Tape& tape, const StepPlan& plan, PromptSpan batch, Index first, Index count,
               Output gradient) const;
  void run_in_waves(const StepPlan& plan, PromptSpan batch);
  Index passes_for(PromptSpan prompts, const StepPlan& plan) const;
  void run_shard(Tape& tape, const StepPlan& plan, Index shard, PromptSpan batch);
  void update_weights(const StepPlan& plan);

  const Network& network_;
  const TrainOptions& options_;
  ThreadPool& pool_;
  Device& device_;
  PassPlanner planner_;
  Storage<Real> weights_;
  Storage<Real> gradients_;  // [most shards, weights]
  Storage<StepTotals> totals_;
  Optimizer optimizer_;
  Tape shared_tape_;  // all threads share its operations: the optimiser's, and a lone shard's
  std::deque<Worker> workers_;
  std::deque<HeldPass> wave_;
  std::optional<SummedGradient> summed_;
  std::deque<StepPlan> unfinished_;
};

// Refuses a network whose weights, gradients and moments cannot fit in memory.
void require_training_memory(const Network& network, Precision precision);

}  // namespace iclab

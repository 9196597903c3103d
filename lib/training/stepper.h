#pragma once

#include <span>
#include <vector>

#include "core/thread_pool.h"
#include "nn/network.h"
#include "training/optimizer.h"

namespace iclab {

struct StepResult {
  double loss = 0;
  double gradient_norm = 0;  // before clipping
  double scored_weight = 0;
};

// One training step. The batch is cut into shards by its shapes alone; each shard sums its own
// gradient, and the shards are added in order. So the result does not depend on the threads.
// A large model has one shard, and its threads share each operation instead.
template <class T>
class Stepper {
 public:
  Stepper(const Network& network, const TrainOptions& options, const TensorMap& weights,
          ThreadPool& pool);

  // Leaves the weights as they were if the loss or the gradient is not finite.
  StepResult step(Index number, std::span<const Prompt<T>> batch);

  // How many passes of `prompts_per_pass` take as much memory as a step holds at once.
  Index passes_at_once() const;
  // Views, which change with the next step.
  TensorMap weights() const { return network_.parameters().to_tensors(weights_); }
  Optimizer<T>& optimizer() { return optimizer_; }

 private:
  struct alignas(64) Shard {
    AlignedVector<T> gradient;
    double loss = 0;
  };
  struct alignas(64) Worker {
    Tape<T> tape;
  };

  // How many prompts go into a pass at most, and at multiples of how many a batch is cut: a pass in
  // lanes costs as much half empty.
  struct Cut {
    Index per_pass;
    Index unit;
  };

  void run_shard(Shard& shard, std::span<const Prompt<T>> prompts, Cut cut, T weight_scale,
                 RandomKey key, Tape<T>& tape);
  bool is_shared() const { return shards_.size() == 1; }
  Index passes_for(std::span<const Prompt<T>> prompts, Index per_pass) const;
  double sum_gradients(Index shards);
  template <class Job>
  void for_stretches(const Job& job);

  const Network& network_;
  ThreadPool& pool_;
  Index seed_;
  AlignedVector<T> weights_;
  Optimizer<T> optimizer_;
  std::vector<Stretch> stretches_;
  std::vector<double> squared_norms_;  // of each stretch
  std::vector<Shard> shards_;
  std::vector<Worker> workers_;
};

// Refuses a network whose weights, gradients and moments cannot fit in memory.
void require_training_memory(const Network& network, Precision precision);

}  // namespace iclab

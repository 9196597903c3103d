#pragma once

#include <array>
#include <deque>
#include <span>

#include "core/hash.h"
#include "model/provenance.h"
#include "nn/fit.h"
#include "training/options.h"
#include "training/prompt_queue.h"

namespace iclab {

// A running hash of prompts that does not depend on their encoding or how they were cut into
// blocks.
template <class T>
class PromptHash {
 public:
  void add(std::span<const Prompt<T>> prompts);
  std::string digest() const;

 private:
  Hash inputs_, labels_, weights_, shapes_;
  std::array<Index, 2> shape_{};
  Index count_ = 0;
};

// Cuts the input into batches: each prompt once, or with --epochs all of them again and again.
template <class T>
class Batches {
 public:
  Batches(PromptQueue& queue, const Spec& spec, const TrainOptions& options, Index threads);

  // Valid until the next call. If it throws, nothing has been counted.
  std::span<const Prompt<T>> next();

  std::string digest() const { return hash_.digest(); }
  const TrainingRuns& runs() const { return runs_; }
  Index epoch() const { return epoch_; }
  Index position() const { return position_; }  // prompts taken in this epoch

 private:
  struct Held {
    explicit Held(Prompts prompts) : block(std::move(prompts)), views(block) {}
    Prompts block;
    PromptViews<T> views;
    Index taken = 0;
  };
  bool hold_next_block();
  void take(Index count, std::vector<Prompt<T>>& into);
  void next_from_stream();
  void next_from_epoch();

  PromptQueue& queue_;
  const Spec& spec_;
  const TrainOptions& options_;
  Index threads_;
  std::deque<Held> held_;
  std::optional<PromptShape> longest_;  // of vector prompts
  Index untaken_ = 0;
  std::vector<Prompt<T>> all_;  // with --epochs
  std::vector<Index> order_;
  std::vector<Prompt<T>> batch_;
  PromptHash<T> hash_;
  TrainingRuns runs_;
  Index epoch_ = 0;
  Index position_ = 0;
};

}  // namespace iclab

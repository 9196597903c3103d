#pragma once

#include <functional>
#include <memory>

#include "baselines/predictor.h"
#include "model/model.h"
#include "nn/passes.h"

namespace iclab {

// A model on a device, ready to run on blocks of prompts without training.
class Runner {
 public:
  explicit Runner(const Model& model, Device& device = default_device());
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  const Network& network() const { return network_; }
  Precision precision() const { return precision_; }
  Device& device() const { return device_; }
  const PassPlanner& planner() const { return planner_; }
  // A pass with the model's weights, for a caller that cuts its own.
  Pass pass_over(PromptSpan prompts, Tape& tape) const;

  // Calls work(pass, first prompt of the pass) for passes that cover the block, perhaps on several
  // threads at once. `Use::training` allows for the memory of a backward pass.
  using Work = std::function<void(Pass&, Index)>;
  void for_passes(const Prompts& block, ThreadPool& pool, const Work& work,
                  Use use = Use::scoring) const;

  // Room for a block's predictions, and a pass's result copied into it.
  Predictions blank_predictions(const Prompts& block, Coverage coverage,
                                Detail detail = Detail::outputs) const;
  static void store(const Pass& pass, Var result, Index first_prompt, Predictions& predictions);
  // The same where each prompt of the pass has a place of its own.
  struct Destination {
    Predictions* predictions;
    Index prompt;
  };
  static void store(const Pass& pass, Var result, std::span<const Destination> destinations);

 private:
  template <class T>
  void run_passes(const Prompts& block, ThreadPool& pool, const Work& work, Use use) const;

  Device& device_;
  Precision precision_;
  Network network_;
  PassPlanner planner_;
  FixedWeights weights_;
};

std::unique_ptr<Predictor> make_model_predictor(const Model& model,
                                                Device& device = default_device(),
                                                Detail detail = Detail::outputs);

}  // namespace iclab

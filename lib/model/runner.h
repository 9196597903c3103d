#pragma once

#include <functional>
#include <memory>

#include "baselines/predictor.h"
#include "model/model.h"
#include "nn/network.h"

namespace iclab {

// A model ready to run without gradients, a few prompts at a time on every thread.
template <class T>
class Runner {
 public:
  explicit Runner(const Model& model);
  const Network& network() const { return network_; }

  // Calls work(pass, first prompt of the pass) for passes that cover the block.
  void for_passes(const Prompts& block, ThreadPool& pool,
                  const std::function<void(Pass<T>&, Index)>& work) const;

  // Room for a block's predictions, and a pass's result copied into it.
  Predictions blank_predictions(const Prompts& block, Coverage coverage) const;
  static void store(const Pass<T>& pass, Var<T> result, Index first_prompt,
                    Predictions& predictions);

 private:
  Network network_;
  AlignedVector<T> weights_;
};

std::unique_ptr<Predictor> make_model_predictor(const Model& model);

}  // namespace iclab

#pragma once

#include <map>

#include "papers/dual_model/block_maps.h"
#include "papers/dual_model/dual_head.h"
#include "papers/largest.h"

namespace iclab {

// What one layer's dual models did on one prompt. All but `heads` is about the last token.
struct DualFindings {
  LargestGap heads, skip, block;
  // Means over the heads:
  std::vector<double> by_step;  // |f(q) - output| / |output| after each step
  double to_exact_softmax = 0;  // the same against exact softmax, with random features
  double square_sum = 0;
};

// Runs a pass of one prompt on the dual models: the output of every head at every token is compared
// with the dual model's, and then replaced by it.
class DualHooks : public Hooks {
 public:
  // The model is in float64.
  DualHooks(const Model& model, const TokenLayout& layout, DualTraining training, bool by_step);

  bool wants(const HookPoint& point) const override;
  Var apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) override;

  std::vector<DualFindings> findings;  // for each layer

 private:
  Head head_of(Index layer, Index head) const;
  void replace_heads(Index layer, std::span<double> outputs);
  void watch_last_token(Index layer, const DualHead& dual, std::span<const double> output);
  std::vector<double> predict_stream(Index layer, bool after_mlp) const;

  const Model& model_;
  const Spec& spec_;
  TokenLayout layout_;
  DualTraining training_;
  bool by_step_;
  std::map<std::string, Vectors> seen_;  // the present block's activations, such as "q"
  std::vector<DualHead> heads_;
};

}  // namespace iclab

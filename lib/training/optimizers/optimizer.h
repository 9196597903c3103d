#pragma once

#include <functional>

#include "autodiff/tape.h"
#include "nn/weights/parameters.h"
#include "training/options.h"

namespace iclab {

// Calls job(i, tape) for each i below a count, side by side if it can.
using TapeJobs = std::function<void(Index count, const std::function<void(Index, Tape&)>& job)>;

// SGD, Adam, AdamW and Muon as PyTorch defines them, on the flat parameter buffer.
class Optimizer {
 public:
  // `state` is a checkpoint's, or null to start afresh.
  Optimizer(const TrainOptions& options, const ParameterTable& parameters, const TensorMap* state,
            Device& device);

  // Step 1, 2, ..: adds up the gradients [shards, weights] and the totals of the shards, and then
  // updates the weights, unless the loss or the gradient is not finite. Muon's matrices are `jobs`.
  void step(Tape& tape, Index number, Index shards, Output gradients, Buffer<StepTotals> totals,
            Output weights, const TapeJobs& jobs);

  TensorMap state() const;

 private:
  UpdateRule rule_for(Index step) const;
  UpdateRule muon_rule_for(Index step) const;

  const TrainOptions& options_;
  const ParameterTable& parameters_;
  Device& device_;
  Storage<WeightRange> ranges_;        // all that is trained
  Storage<WeightRange> entry_ranges_;  // the part of that which is not Muon's
  std::vector<Parameter> muon_matrices_;
  Storage<Real> m_;  // Adam's first moment, or the momentum of SGD or Muon
  Storage<Real> v_;  // Adam's second moment
};

}  // namespace iclab

#include "training/optimizers/optimizer.h"

#include <cmath>

#include "core/error.h"
#include "training/optimizers/muon.h"

namespace iclab {

Optimizer::Optimizer(const TrainOptions& options, const ParameterTable& parameters,
                     const TensorMap* state, Device& device)
    : options_(options),
      parameters_(parameters),
      device_(device),
      ranges_(device.upload(parameters.trained_ranges())),
      entry_ranges_(ranges_) {
  if (ranges_.size == 0) throw UsageError("--freeze leaves nothing to train");
  if (options.optimizer == Method::muon) {
    std::ranges::copy_if(parameters.all(), std::back_inserter(muon_matrices_), is_hidden_matrix);
    if (muon_matrices_.empty())
      throw UsageError(
          "no linear map of a block is trained here, so Muon has nothing to do; use --optimizer "
          "adamw");
    ParameterTable others = parameters;
    for (const Parameter& matrix : muon_matrices_) others.freeze(matrix.name);
    entry_ranges_ = device.upload(others.trained_ranges());
  }
  const auto moment = [&](const std::string& prefix) {
    return device.upload(
        state != nullptr ? parameters.flattened(*state, options.precision, prefix)
                         : Tensor::zeros(dtype_of(options.precision), {parameters.buffer_size()}));
  };
  m_ = moment("optimizer.m.");
  if (options.optimizer != Method::sgd) v_ = moment("optimizer.v.");
}

UpdateRule Optimizer::rule_for(Index step) const {
  const TrainOptions& o = options_;
  const double lr = o.learning_rate(step);
  const bool is_decoupled = o.optimizer == Method::adamw || o.optimizer == Method::muon;
  const auto unbiased = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(step)); };
  return {.clip = o.clip,
          .l2 = is_decoupled ? 0 : o.weight_decay,
          .keep = is_decoupled ? 1 - lr * o.weight_decay : 1,
          .beta1 = o.betas[0],
          .beta2 = o.betas[1],
          .momentum = o.momentum,
          .step_size = o.optimizer == Method::sgd ? lr : lr / unbiased(o.betas[0]),
          .v_correction = 1 / std::sqrt(unbiased(o.betas[1])),
          .eps = o.eps};
}

UpdateRule Optimizer::muon_rule_for(Index step) const {
  UpdateRule rule = rule_for(step);
  rule.step_size = options_.scheduled(options_.muon_lr.value_or(options_.lr), step);
  rule.keep = 1 - rule.step_size * options_.weight_decay;
  return rule;
}

void Optimizer::step(Tape& tape, Index number, Index shards, Output gradients,
                     Buffer<StepTotals> totals, Output weights, const TapeJobs& jobs) {
  const Index size = parameters_.buffer_size();
  const DeviceSpan<WeightRange> ranges{ranges_.buffer, ranges_.size};
  const auto rule = tape.array<UpdateRule>(1);
  rule[0] = rule_for(number);
  tape.run(op::SumShards{
      .shards = shards, .size = size, .ranges = ranges, .gradients = gradients, .totals = totals});
  tape.run(op::UpdateWeights{.size = size,
                             .ranges = {entry_ranges_.buffer, entry_ranges_.size},
                             .rule = tape.upload(rule).items,
                             .totals = totals,
                             .gradient = gradients,
                             .m = m_.buffer,
                             .v = v_.buffer,
                             .weights = weights});
  if (muon_matrices_.empty()) return;
  const auto muon_rule = tape.array<UpdateRule>(1);
  muon_rule[0] = muon_rule_for(number);
  const MuonStep step{.rule = tape.upload(muon_rule).items,
                      .totals = totals,
                      .gradient = gradients,
                      .m = m_.buffer,
                      .weights = weights,
                      .scale = options_.muon_scale.value_or(MuonScale::original)};
  jobs(std::ssize(muon_matrices_),
       [&](Index i, Tape& own) { update_by_muon(own, muon_matrices_[i], step); });
}

TensorMap Optimizer::state() const {
  const auto tensors = [&](const Storage<Real>& moment, const std::string& prefix) {
    return parameters_.unflattened(device_.download(options_.precision, moment), prefix);
  };
  TensorMap state = tensors(m_, "optimizer.m.");
  if (v_.buffer) state.merge(tensors(v_, "optimizer.v."));
  return state;
}

}  // namespace iclab

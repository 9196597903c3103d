#pragma once

#include <vector>

#include "nn/block.h"
#include "nn/encoder.h"

namespace iclab {

// Of the points that prompts have gained, those that are predicted.
enum class NewPoints { all, last };

// Of a looped model's loops, training runs the first `end`. Those from `first` on carry a gradient,
// and the loss is the mean of theirs.
struct LoopRange {
  Index first;
  Index end;
};

// The one engine: a specification built into parts. It holds no weights; a Pass brings them.
class Network {
 public:
  explicit Network(Spec spec);

  const Spec& spec() const { return spec_; }
  const ParameterTable& parameters() const { return registry_.parameters; }
  ParameterTable& parameters() { return registry_.parameters; }
  const std::vector<HookPoint>& hook_points() const { return registry_.hooks; }
  const std::vector<HookPoint>& hooks_on_request() const { return registry_.hooks_on_request; }
  const Encoder& encoder() const { return encoder_; }
  const std::vector<Block>& blocks() const { return blocks_; }

  // Those of nn/fused/ that accept this specification.
  struct FastPaths {
    bool lanes, tables;
  };
  FastPaths fast_paths() const { return fast_paths_; }

  // One row for each covered point of each prompt that the pass predicts.
  Var predict(Pass& pass, Coverage coverage) const;
  // The same block by block, from the residual stream that enters `first_block`.
  Var predict_from(Pass& pass, Var x, Index first_block, Coverage coverage) const;
  // For prompts that have grown at their ends since `state` last saw them: runs only their new
  // tokens, and returns a row for each new point, or for each prompt's last.
  Var extend(Pass pass, NetworkState& state, NewPoints wanted = NewPoints::all) const;
  // The training loss, with every point's weight multiplied by `weight_scale`. Without a range,
  // it is over all of a model's loops.
  Var loss(Pass& pass, double weight_scale, std::optional<LoopRange> loops = {}) const;

 private:
  Scope scope(Index block);
  void add_readout(Index width);
  void begin_loops(Index layers);
  Var predict_rows(Pass& pass, Var x, std::span<const Block> blocks, std::span<const Index> rows,
                   Coverage coverage) const;
  Var loss_of(Pass& pass, Var predictions, double weight_scale) const;
  Var looped_loss(Pass& pass, double weight_scale, LoopRange loops) const;
  Var read_out(Pass& pass, Var x, std::span<const Index> rows, Coverage coverage) const;

  Spec spec_;
  Registry registry_;
  Encoder encoder_;
  std::vector<Block> blocks_;
  Norm final_norm_;
  Projection pooler_, readout_;
  Dropout dropout_;
  FastPaths fast_paths_;
};

}  // namespace iclab

#pragma once

#include <vector>

#include "nn/block.h"
#include "nn/encoder.h"

namespace iclab {

// The one engine: a specification built into parts. It holds no weights; a Pass brings them.
class Network {
 public:
  explicit Network(Spec spec);

  const Spec& spec() const { return spec_; }
  const ParameterTable& parameters() const { return registry_.parameters; }
  ParameterTable& parameters() { return registry_.parameters; }
  const std::vector<HookPoint>& hook_points() const { return registry_.hooks; }
  const Encoder& encoder() const { return encoder_; }
  const std::vector<Block>& blocks() const { return blocks_; }

  // One row for each covered point of each prompt.
  template <class T>
  Var<T> predict(Pass<T>& pass, Coverage coverage) const;
  // The same by the unfused chain, from the residual stream that enters `first_block`.
  template <class T>
  Var<T> predict_from(Pass<T>& pass, Var<T> x, Index first_block, Coverage coverage) const;
  // The training loss, with every point's weight multiplied by `weight_scale`.
  template <class T>
  Var<T> loss(Pass<T>& pass, T weight_scale) const;

 private:
  Scope scope(Index block);
  void add_readout(Index width);
  template <class T>
  std::span<const Index> rows_read(const Pass<T>& pass, Coverage coverage) const;
  template <class T>
  Var<T> read_out(Pass<T>& pass, Var<T> x, std::span<const Index> rows, Coverage coverage) const;

  Spec spec_;
  Registry registry_;
  Encoder encoder_;
  std::vector<Block> blocks_;
  Norm final_norm_;
  Projection pooler_, readout_;
  Dropout dropout_;
};

template <class T>
Index first_covered(const Prompt<T>& prompt, Coverage coverage) {
  return coverage == Coverage::all ? 0 : prompt.examples;
}

}  // namespace iclab

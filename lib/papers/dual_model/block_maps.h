#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/model.h"

namespace iclab {

// What follows the heads of one block, as affine maps that its dual model takes into its values.
class BlockMaps {
 public:
  using Vector = std::vector<double>;
  // The model is in float64.
  BlockMaps(const Model& model, Index layer);

  // W_O of one head, on its output z.
  Vector into_stream(Index head, std::span<const double> z) const;
  // What attention adds to the heads: its bias, and the input x if there is a skip.
  Vector attention_offset(std::span<const double> x) const;
  // G x, plus b_F if `with_bias`. The active units are those whose `preactivations` are positive.
  Vector through_mlp(std::span<const double> x, std::span<const double> preactivations,
                     bool with_bias) const;

  // A parameter of the block, such as "attn.features"; empty if it has none.
  std::span<const double> weight(const std::string& name) const;

 private:
  const BlockSpec& block_;
  const TensorMap& weights_;
  std::string prefix_;
};

}  // namespace iclab

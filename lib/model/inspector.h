#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/runner.h"
#include "model/selectors.h"

namespace iclab {

// A change to one activation: a hook, its heads and its tokens, and what happens there.
struct Edit {
  HookPoint point;
  std::optional<Index> head{};
  TokenSelector tokens{};  // a type needs prompts that have token_types
  // Shaped as `capture` gives it, with one entry for each prompt or one for all. Empty means zeros.
  Tensor source{};
  EditMode mode = EditMode::replace;
  double scale = 1;  // of the source
};

// A model, run with hooks.
class Inspector {
 public:
  explicit Inspector(const Model& model, Device& device = default_device())
      : runner_(model, device) {}
  const Network& network() const { return runner_.network(); }

  DType dtype() const { return dtype_of(runner_.precision()); }

  // The activations in TransformerLens's shapes: [B, tokens, width], [B, tokens, heads, size], or
  // [B, heads, tokens, keys], with zeros past a prompt's length. Later layers are not run.
  std::vector<Tensor> capture(const Prompts& block, std::span<const HookPoint> points,
                              ThreadPool& pool) const;

  // The predictions without edits, and then under each list of edits. These start from the first
  // layer that they touch.
  std::vector<Predictions> predict(const Prompts& block, Coverage coverage,
                                   std::span<const std::vector<Edit>> variants,
                                   ThreadPool& pool) const;

  // The gradient of the sum of weights * outputs at each point, shaped as `capture` gives it. For
  // another scalar of the outputs, the weights are its gradient by them. The network runs under the
  // edits, and at an edited point the gradient is by the activation that the edit leaves.
  std::vector<Tensor> gradients(const Prompts& block, const Predictions& weights,
                                std::span<const HookPoint> points, std::span<const Edit> edits,
                                ThreadPool& pool) const;

  Shape captured_shape(const Prompts& block, const HookPoint& point) const;
  // Calls visit(first prompt, slice) for slices of the block whose activations take a few
  // megabytes.
  template <class Visit>
  void for_slices(const Prompts& block, std::span<const HookPoint> points,
                  const Visit& visit) const {
    const Index size = prompts_per_slice(block, points);
    for (Index first = 0; first < block.count(); first += size)
      visit(first, block.slice(first, std::min(size, block.count() - first)));
  }

 private:
  Index prompts_per_slice(const Prompts& block, std::span<const HookPoint> points) const;
  std::vector<Tensor> blank_tensors(const Prompts& block, std::span<const HookPoint> points) const;

  Runner runner_;
};

}  // namespace iclab

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "baselines/predictor.h"
#include "model/model.h"
#include "model/selectors.h"

namespace iclab {

// A change to one activation.
struct Edit {
  HookPoint point;
  std::optional<Index> head{};
  TokenSelector tokens{};  // a type needs prompts that have token_types
  // Shaped as `capture` gives it, with one entry for each prompt or one for all. Empty means zeros.
  Tensor replacement{};
};

// A model of either number type, run with hooks.
class Inspector {
 public:
  virtual ~Inspector() = default;
  virtual const Network& network() const = 0;

  // The activations in TransformerLens's shapes: [B, tokens, width], [B, tokens, heads, size], or
  // [B, heads, tokens, keys], with zeros past a prompt's length. Later layers are not run.
  virtual std::vector<Tensor> capture(const Prompts& block, std::span<const HookPoint> points,
                                      ThreadPool& pool) const = 0;

  // The predictions without edits, and then under each list of edits. These start from the first
  // layer that they touch.
  virtual std::vector<Predictions> predict(const Prompts& block, Coverage coverage,
                                           std::span<const std::vector<Edit>> variants,
                                           ThreadPool& pool) const = 0;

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
};

std::unique_ptr<Inspector> make_inspector(const Model& model);

}  // namespace iclab

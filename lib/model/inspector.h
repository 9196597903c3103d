#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/edited_runs.h"
#include "model/runner.h"

namespace iclab {

// Sets the gradient of a prompt's scalar by its outputs. Both are [predicted points, outputs], and
// the gradient starts as zeros. Several threads may call it at once.
using Slope =
    std::function<void(Index prompt, std::span<const double> outputs, std::span<double> gradient)>;

// What to keep of one run through the whole network.
struct Observing {
  std::span<const HookPoint> activations{};
  // Of each prompt's scalar. At an edited point, it is by the activation that the edit leaves.
  std::span<const HookPoint> gradients{};
  Slope slope{};
  std::span<const Edit> edits{};
  Coverage coverage = Coverage::queries;
};

// The tensors are shaped as Inspector::capture gives them.
struct Observation {
  Predictions predictions;  // of logits, only their summary
  std::vector<Tensor> activations, gradients;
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
                              ThreadPool& pool, std::span<const Edit> edits = {}) const;

  Observation observe(const Prompts& block, const Observing& wanted, ThreadPool& pool) const;

  // The predictions without edits, and then under each variant.
  std::vector<Predictions> predict(const Prompts& block, Coverage coverage, const EditedRuns& runs,
                                   ThreadPool& pool, Detail detail = Detail::outputs) const;

  Shape captured_shape(const Prompts& block, const HookPoint& point) const;
  // Calls visit(first prompt, slice) for slices of the block whose activations take a few
  // megabytes, or a share of what a large model's weights take.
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

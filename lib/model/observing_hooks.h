#pragma once

#include "model/edits.h"

namespace iclab {

// Tensors for a whole block, one for each point, which a pass fills from `first_prompt` on.
struct CaptureTarget {
  std::span<const HookPoint> points{};
  std::span<const Tensor> tensors{};
  Index first_prompt = 0;

  bool has(const HookPoint& point) const;
  void fill(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) const;
};

// Applies edits, copies out the activations at some points, and watches the gradients at others.
class ObservingHooks : public Hooks {
 public:
  ObservingHooks(EditHooks edits, const CaptureTarget& activations,
                 const CaptureTarget& gradients = {})
      : edits_(std::move(edits)), activations_(activations), gradients_(gradients) {}

  bool wants(const HookPoint& point) const override {
    return activations_.has(point) || gradients_.has(point) || edits_.wants(point);
  }
  bool reaches(Index block) const override;
  Var apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) override;
  bool needs_gradients() const override { return !gradients_.points.empty(); }

  // Fills the gradients' target, after the backward pass.
  void collect(Tape& tape) const;

 private:
  struct Watch {
    const HookPoint* point;
    Var gradient;
    std::span<const Slab> slabs;
  };

  EditHooks edits_;
  CaptureTarget activations_, gradients_;
  std::vector<Watch> watches_;
};

}  // namespace iclab

#pragma once

#include "model/inspector.h"

// The hooks of one of an Inspector's passes.
namespace iclab {

// Tensors for a whole block, one for each point, which a pass fills from `first_prompt` on.
struct CaptureTarget {
  std::span<const HookPoint> points;
  std::span<const Tensor> tensors;
  Index first_prompt;

  bool has(const HookPoint& point) const;
  void fill(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) const;
};

class CaptureHooks : public Hooks {
 public:
  explicit CaptureHooks(const CaptureTarget& target) : target_(target) {}
  bool wants(const HookPoint& point) const override { return target_.has(point); }
  Var apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) override;

 private:
  CaptureTarget target_;
};

class EditHooks : public Hooks {
 public:
  EditHooks(std::span<const Edit> edits, const EncoderSpec& encoder, PromptSpan prompts,
            Index first_prompt)
      : edits_(edits), encoder_(encoder), prompts_(prompts), first_prompt_(first_prompt) {}
  bool wants(const HookPoint& point) const override;
  Var apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) override;

 private:
  std::span<const EntryRun> runs_of(Tape& tape, const Edit& edit,
                                    std::span<const Slab> slabs) const;
  Var source_of(Tape& tape, const Edit& edit) const;

  std::span<const Edit> edits_;
  const EncoderSpec& encoder_;
  PromptSpan prompts_;
  Index first_prompt_;
};

// Applies edits, and watches the gradients at some points.
class GradientHooks : public Hooks {
 public:
  GradientHooks(const CaptureTarget& target, EditHooks edits)
      : target_(target), edits_(std::move(edits)) {}
  bool wants(const HookPoint& point) const override {
    return target_.has(point) || edits_.wants(point);
  }
  Var apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) override;
  bool needs_gradients() const override { return true; }

  // Fills the target, after the backward pass.
  void collect(Tape& tape) const;

 private:
  struct Watch {
    const HookPoint* point;
    Var gradient;
    std::span<const Slab> slabs;
  };

  CaptureTarget target_;
  EditHooks edits_;
  std::vector<Watch> watches_;
};

}  // namespace iclab

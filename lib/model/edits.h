#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/selectors.h"

namespace iclab {

// A change to one activation: a hook, its heads and its tokens, and what happens there.
struct Edit {
  HookPoint point;
  std::optional<Index> head{};
  TokenSelector tokens{};  // a type needs prompts that have token_types
  // Shaped as Inspector::capture gives it, with one entry for each prompt or one for all; or one
  // vector for every token. Its rows may have only the columns of one head. Empty means zeros.
  Tensor source{};
  EditMode mode = EditMode::replace;
  double scale = 1;  // of the source
};

// What happens to one prompt of a pass.
struct PromptEdits {
  std::span<const Edit> edits;
  Index prompt = 0;  // its place in their sources
};

// The same edits for the prompts of a pass that starts at this prompt of its block.
std::vector<PromptEdits> edits_for_pass(std::span<const Edit> edits, const Pass& pass, Index first);

// Where row r of a prompt's slab lies in a captured tensor, whose prompts may be padded.
Index captured_offset(const Tensor& tensor, const HookPoint& point, Index prompt, const Slab& slab,
                      Index r);

class EditHooks : public Hooks {
 public:
  EditHooks(std::vector<PromptEdits> edits, const EncoderSpec& encoder, PromptSpan prompts);

  bool wants(const HookPoint& point) const override;
  bool reaches(Index block) const override;
  Var apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) override;

 private:
  std::vector<PromptEdits> edits_;  // for each prompt
  std::vector<const HookPoint*> points_;
  const EncoderSpec& encoder_;
  PromptSpan prompts_;
};

}  // namespace iclab

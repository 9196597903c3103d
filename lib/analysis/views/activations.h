#pragma once

#include "analysis/intervene/hook_choice.h"

// What attn-dump makes of the activations that --hook chooses.
namespace iclab {

// What a choice's tensor is called: its hook, and any narrowing.
std::string choice_name(const Edit& choice);

// Of a captured tensor, the chosen head and tokens. A single head or position loses its axis.
Tensor narrowed(const Tensor& captured, const Edit& choice, const EncoderSpec& encoder,
                const Prompts& block);

// The mean over prompts of each prompt's mean over the chosen tokens.
class MeanActivation {
 public:
  MeanActivation(Edit choice, const EncoderSpec& encoder);

  void add(const Tensor& captured, const Prompts& block);
  const Edit& choice() const { return choice_; }
  // In float64: [width], [heads, size] or, of one head, [size].
  Tensor mean() const;

 private:
  Edit choice_;
  EncoderSpec encoder_;
  std::vector<double> sum_;
  Index prompts_ = 0;
};

}  // namespace iclab

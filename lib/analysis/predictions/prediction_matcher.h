#pragma once

#include "analysis/predictions/prediction_file.h"
#include "io/records/prompt_views.h"

namespace iclab {

// What a file predicts at a position.
enum class PredictionForm { numbers, classes, logits, probabilities };

// Holds a file's predictions against the prompts of one task. The first prediction settles their
// form and the positions that they cover, and every later one must agree.
class PredictionMatcher {
 public:
  PredictionMatcher(const PromptPrediction& first, const Prompts& block,
                    std::optional<Coverage> at);

  PredictionForm form() const { return form_; }
  Coverage coverage() const { return coverage_; }
  Index outputs() const { return outputs_; }  // the numbers at one position

  // The positions of a prompt that are scored.
  std::vector<Index> scored_positions(const Prompt<double>& prompt) const;
  // [scored positions, outputs] for prompt i of the block. Probabilities become logits.
  std::vector<double> match(const PromptPrediction& given, const Prompts& block,
                            const Prompt<double>& prompt, Index i) const;

 private:
  void check_point(std::span<double> point, double label) const;

  Index classes_;  // 0 unless the prompts say
  PredictionForm form_ = PredictionForm::numbers;
  Coverage coverage_ = Coverage::all;
  Index outputs_;
};

}  // namespace iclab

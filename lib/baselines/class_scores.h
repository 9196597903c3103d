#pragma once

#include "baselines/predictor.h"

// Any estimator of numbers as a classifier, one class against the rest. It fits each class's
// indicator less the class's share, which is the task's `class-shares` or else uniform.
namespace iclab {

// Whether the labels of these vector prompts are classes, and not numbers as well.
bool has_class_labels(const Prompts& block);

// The same inputs, with y [B, N, classes] the centred indicators.
Prompts with_class_indicators(const Prompts& block);

// Logits from the estimates of those. A probability is taken to be at least 0.01 / classes.
Predictions class_logits(const Prompts& block, Predictions estimates);

}  // namespace iclab

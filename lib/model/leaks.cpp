#include "model/leaks.h"

#include "core/warn_once.h"

namespace iclab {

void NextTokenWatch::add(const Prompts& block) {
  has_other_target_ = has_other_target_ || !block.has_tokens();
  if (is_settled()) return;
  are_texts_ = block.task().has("vocabulary-hash");
  const PromptViews<double> prompts(block);
  for (const Prompt<double>& p : prompts.all()) {
    for (Index t = 0; t + 1 < p.length; ++t) {
      if (p.weight_at(t) == 0) continue;
      has_other_target_ = has_other_target_ || p.y[t] != p.tokens[t + 1];
      ++matches_;
    }
    if (has_other_target_ || matches_ >= 256) return;
  }
}

bool sees_its_targets(const Spec& spec, const NextTokenWatch& watch) {
  if (!watch.targets_follow() || spec.is_causal()) return false;
  warn_once(
      "each target is the next token, and this model can see later tokens, so it can copy its "
      "answers and its scores mean nothing; train it with --mask causal");
  return true;
}

}  // namespace iclab

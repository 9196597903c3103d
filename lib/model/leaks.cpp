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

bool sees_its_targets(const Spec& spec, const Prompts& first, const NextTokenWatch& watch) {
  const bool queries_follow = first.record().fields.get("labels_follow") == true && first.queries() > 1;
  const bool queries_meet = std::ranges::any_of(spec.blocks, [](const BlockSpec& block) {
    return block.attention().heads > 0 && block.attention().mask == Mask::full;
  });
  if (!(watch.targets_follow() && !spec.is_causal()) && !(queries_follow && queries_meet)) return false;
  warn_once(
      "each target is the next input, and this model can see later inputs, so it can copy its "
      "answers and its scores mean nothing; train it with --mask causal");
  return true;
}

}  // namespace iclab

#pragma once

#include "io/records/prompt_views.h"
#include "model/model.h"

// Prompts in which a label is also a later input, so that only a causal model is kept from it.
namespace iclab {

// Looks for token prompts whose every target is the next token.
class NextTokenWatch {
 public:
  void add(const Prompts& block);
  // A few may match by chance.
  bool targets_follow() const {
    return !has_other_target_ && (matches_ >= 24 || (matches_ > 0 && are_texts_));
  }
  bool is_settled() const { return has_other_target_ || targets_follow(); }

 private:
  Index matches_ = 0;
  bool has_other_target_ = false;
  bool are_texts_ = false;
};

// Given what has been seen of the prompts. If so, it also warns.
bool sees_its_targets(const Spec& spec, const NextTokenWatch& watch);

}  // namespace iclab

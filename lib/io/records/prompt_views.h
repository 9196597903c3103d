#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/records/prompts.h"

namespace iclab {

// One prompt in the number type of whoever computes with it. Token prompts have the same form:
// y holds the targets, and a single `label` is the target of the last token.
template <class T>
struct Prompt {
  const T* x = nullptr;                  // [length, dim]; null for tokens
  const std::int32_t* tokens = nullptr;  // [length]
  const T* y = nullptr;                  // [length, label_dim]
  const T* y_clean = nullptr;            // likewise, where known
  const T* weight = nullptr;             // [length]; null means all 1, and 0 is unscored
  Index length = 0;
  Index examples = 0;  // labelled points before the queries; 0 for tokens
  Index dim = 0;
  Index label_dim = 1;
  const std::int32_t* token_types = nullptr;  // [length]; null means all 0
  Index foil = -1;                            // the wrong class of a logit difference, if any
  Index answer_tokens = 0;  // of a prompt with an answer, how many follow its question

  T weight_at(Index position) const { return weight != nullptr ? weight[position] : T{1}; }
};

// The prompts of a block, with every value checked. It shares or owns all that the views point to.
template <class T>
class PromptViews {
 public:
  explicit PromptViews(const Prompts& block);

  std::span<const Prompt<T>> all() const { return views_; }
  const Prompt<T>& operator[](Index i) const { return views_[i]; }
  Index size() const { return std::ssize(views_); }

 private:
  const T* hold_finite(const Prompts& block, std::string_view name);
  void view_vectors(const Prompts& block);
  void view_tokens(const Prompts& block);
  void view_answers(const Prompts& block);

  std::vector<Tensor> storage_;
  std::vector<Prompt<T>> views_;
};

}  // namespace iclab

#pragma once

#include <optional>
#include <string>

#include "core/options.h"
#include "tokenizer/tokenizer.h"

namespace iclab {

enum class ScoredTokens { all, last, answer };
inline std::vector<std::string> names_of(ScoredTokens /*unused*/) {
  return {"all", "last", "answer"};
}

// Which tokens of a text a language model is to predict: all from some place to the end.
class TokenScoring {
 public:
  void declare(Options& options);
  void check(bool predicts_tokens) const;
  bool scores_answers() const { return score_ == ScoredTokens::answer; }

  // Blanks after an answer are no part of it. The answer of a pair starts with the space that parts
  // it from the question, as GPT-2's words do; one is added if there is no white space.
  void set_blanks(std::string& text, std::optional<std::string>& pair) const;
  // That place, in the `encoding` of a text or a pair.
  Index first_target(std::string_view text, const std::optional<std::string>& pair,
                     const Encoding& encoding, const Tokenizer& tokenizer);
  // A warning if, in the texts so far, only the end of an answer is scored; else empty.
  std::string note() const;

 private:
  Index start_of_answer(std::string_view text, const TokenIds& ids, const Tokenizer& tokenizer);
  void count_partial(std::string_view answer);

  ScoredTokens score_ = ScoredTokens::all;
  std::string answer_after_;
  Index partial_answers_ = 0;
  std::string first_partial_;
};

}  // namespace iclab

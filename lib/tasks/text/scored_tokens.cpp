#include "tasks/text/scored_tokens.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace iclab {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

std::string_view without_final_blanks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// Blanks before a word belong to it, as GPT-2's tokens start with them.
std::string_view before_last_word(std::string_view text) {
  text = without_final_blanks(text);
  return without_final_blanks(text.substr(0, text.find_last_of(kBlanks) + 1));
}

// What follows a colon in the last line, if that is several words.
std::string_view words_after_colon(std::string_view text) {
  const std::size_t colon = text.rfind(": ");
  if (colon == std::string_view::npos) return {};
  const std::string_view rest = trim(text.substr(colon + 1));
  const bool are_words =
      rest.find('\n') == std::string_view::npos && rest.find(' ') != std::string_view::npos;
  return are_words ? rest : std::string_view();
}

}  // namespace

void TokenScoring::declare(Options& options) {
  options.add("score", score_,
              "without a target, what GPT-2 is to predict: each token, the last, or the whole "
              "answer, which is the last word or the second text of a pair");
  options
      .add("answer-after", answer_after_,
           "the answer is instead all that follows the last of these")
      .shown_as("TEXT");
}

void TokenScoring::check(bool predicts_tokens) const {
  if (score_ != ScoredTokens::all && !predicts_tokens)
    throw UsageError("--score applies only to the next tokens of GPT-2, without --target");
  if (!answer_after_.empty() && !scores_answers())
    throw UsageError("--answer-after applies only with --score answer");
}

void TokenScoring::set_blanks(std::string& text, std::optional<std::string>& pair) const {
  if (!scores_answers()) return;
  std::string& end = pair ? *pair : text;
  end.resize(without_final_blanks(end).size());
  if (!pair || pair->empty() || text.empty() ||
      kBlanks.find(pair->front()) != std::string_view::npos)
    return;
  if (text.back() == ' ') {
    text.pop_back();
  } else if (kBlanks.find(text.back()) != std::string_view::npos) {
    return;
  }
  pair->insert(0, 1, ' ');
}

Index TokenScoring::first_target(std::string_view text, const std::optional<std::string>& pair,
                                 const Encoding& encoding, const Tokenizer& tokenizer) {
  if (score_ == ScoredTokens::all) return 1;
  if (score_ == ScoredTokens::last) {
    const std::string_view end = pair ? std::string_view(*pair) : text;
    const std::string_view word = end.substr(before_last_word(end).size());
    if (!encoding.is_cut && tokenizer.encode(word).ids.size() > tokenizer.encode("").ids.size() + 1)
      count_partial(trim(word));
    return std::ssize(encoding.ids) - 1;
  }
  if (encoding.is_cut) throw UsageError("--length cuts off the answer; raise it");
  if (pair && !answer_after_.empty())
    throw UsageError("is a pair, whose answer is its second text; leave out --answer-after");
  return pair ? encoding.second : start_of_answer(text, encoding.ids, tokenizer);
}

// The first token that differs from those of the question alone, since one may straddle the two.
Index TokenScoring::start_of_answer(std::string_view text, const TokenIds& ids,
                                    const Tokenizer& tokenizer) {
  std::string_view question = before_last_word(text);
  if (!answer_after_.empty()) {
    const std::size_t start = text.rfind(answer_after_);
    if (start == std::string_view::npos)
      throw UsageError("has no {} before an answer", excerpt(answer_after_));
    question = without_final_blanks(text.substr(0, start + answer_after_.size()));
  } else if (const std::string_view words = words_after_colon(text); !words.empty()) {
    count_partial(words);
  }
  const TokenIds asked = tokenizer.encode(question).ids;
  const Index first = std::ranges::mismatch(ids, asked).in1 - ids.begin();
  if (first == 0 || first == std::ssize(ids))
    throw UsageError("has nothing {} its answer; see --answer-after", first == 0 ? "before" : "as");
  return first;
}

void TokenScoring::count_partial(std::string_view answer) {
  if (partial_answers_++ == 0) first_partial_ = answer;
}

std::string TokenScoring::note() const {
  if (partial_answers_ == 0) return "";
  const std::string texts =
      fmt::format("{} {}", partial_answers_, partial_answers_ > 1 ? "texts" : "text");
  if (scores_answers()) {
    return fmt::format(
        "in {}, only the last word of an answer such as {} is scored; give "
        "--answer-after : to score all of it",
        texts, excerpt(first_partial_));
  }
  return fmt::format(
      "--score last splits the last word of {}, such as {}, and shows the model "
      "all but its end; --score answer scores the whole word",
      texts, excerpt(first_partial_));
}

}  // namespace iclab

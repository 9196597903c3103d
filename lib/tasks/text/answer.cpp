#include "tasks/text/answer.h"

#include <algorithm>

#include "core/text.h"

namespace iclab {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

}  // namespace

std::string_view without_final_blanks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::optional<std::string_view> question_of(std::string_view text, std::string_view separator) {
  if (separator.empty()) {
    text = without_final_blanks(text);
    return without_final_blanks(text.substr(0, text.find_last_of(kBlanks) + 1));
  }
  const std::size_t start = text.rfind(separator);
  if (start == std::string_view::npos) return std::nullopt;
  return without_final_blanks(text.substr(0, start + separator.size()));
}

Index first_answer_token(const TokenIds& ids, std::string_view question,
                         const Tokenizer& tokenizer) {
  return std::ranges::mismatch(ids, tokenizer.encode(question).ids).in1 - ids.begin();
}

bool has_words_after_colon(std::string_view text) {
  const std::size_t colon = text.rfind(": ");
  if (colon == std::string_view::npos) return false;
  const std::string_view rest = trim(text.substr(colon + 1));
  return rest.find('\n') == std::string_view::npos && rest.find(' ') != std::string_view::npos;
}

}  // namespace iclab

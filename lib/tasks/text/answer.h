#pragma once

#include <optional>
#include <string_view>

#include "tokenizer/tokenizer.h"

// The answer at the end of a text, such as " New Delhi" in "India: New Delhi".
namespace iclab {

std::string_view without_final_blanks(std::string_view text);

// The text before its answer, which follows the last `separator`, or without one is the last word.
// Blanks between the two belong to the answer, as GPT-2's tokens start with them. Null if the text
// lacks the separator.
std::optional<std::string_view> question_of(std::string_view text, std::string_view separator);

// The first of `ids` that holds a part of the answer. A token may straddle its start.
Index first_answer_token(const TokenIds& ids, std::string_view question,
                         const Tokenizer& tokenizer);

// Whether the last line has a colon, and several words after it.
bool has_words_after_colon(std::string_view text);

}  // namespace iclab

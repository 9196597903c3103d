#include "io/csv/csv_cells.h"

#include <algorithm>

#include "core/text.h"
#include "io/csv/written_number.h"
#include "io/folded_name.h"

namespace iclab {
namespace {

bool starts_formula(std::string_view text) {
  // Tensors hold -Infinity, which pandas and R read as a number.
  return text.find_first_of("=+-@\t\r'") == 0 && text != "-Infinity";
}

// 007, 1e5, 1,5, 12%, 3/4, 12:30, Sep-2 and TRUE.
bool would_be_converted(std::string_view text) {
  constexpr auto kNone = std::string_view::npos;
  const std::string folded = folded_name(text);
  if (folded == "true" || folded == "false") return true;
  if (text.find_first_of("0123456789") == kNone) return false;
  if (text.find_first_not_of("0123456789.,/:%$()eE+- ") == kNone) return true;
  std::string letters = folded;
  std::erase_if(letters, [](char c) { return c == ' ' || (c >= '0' && c <= '9'); });
  const auto months = split(
      "january february march april may june july august september october november december", ' ');
  return letters.size() >= 3 &&
         std::ranges::any_of(months, [&](const auto& month) { return month.starts_with(letters); });
}

}  // namespace

std::string spreadsheet_cell(const Value& value) {
  std::string text = value.text();
  const bool is_text = value.is_string() || (value.is_array() && !parse_number(text));
  const bool needs_mark =
      is_text && (starts_formula(text) || (value.is_string() && would_be_converted(text)));
  return needs_mark ? "'" + text : text;
}

Value cell_value(std::string_view cell, char separator) {
  if (cell.starts_with('\'') &&
      (starts_formula(cell.substr(1)) || would_be_converted(cell.substr(1))))
    return cell.substr(1);
  // As spreadsheets and pandas save them.
  if (cell == "TRUE" || cell == "True") return true;
  if (cell == "FALSE" || cell == "False") return false;
  if (separator != ';' || cell.find(',') == std::string_view::npos) return typed_word(cell);
  const WrittenNumber number = read_written_number(cell);
  return number.with_comma && number.unit.empty() ? Value(*number.with_comma) : Value(cell);
}

std::string csv_line(const std::vector<std::string>& cells) {
  std::vector<std::string> written;
  for (const auto& cell : cells) {
    if (cell.find_first_of(",;|\t\"\r\n") == std::string::npos &&
        trim(cell).size() == cell.size()) {
      written.push_back(cell);
    } else {
      written.push_back('"' + join(split(cell, '"'), "\"\"") + '"');
    }
  }
  return join(written, ",") + '\n';
}

Value typed_word(std::string_view word) {
  if (word == "true" || word == "false") return word == "true";
  if (const auto integer = parse_integer(word)) {
    // "007" and ids too long for a double are names.
    const bool is_plain =
        std::to_string(*integer) == word && *integer <= kMaxCount && *integer >= -kMaxCount;
    return is_plain ? Value(*integer) : Value(word);
  }
  const auto number = parse_number(word);
  return number ? Value(*number) : Value(word);
}

}  // namespace iclab

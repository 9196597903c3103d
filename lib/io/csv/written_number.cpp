#include "io/csv/written_number.h"

#include <algorithm>
#include <array>

#include "core/text.h"
#include "io/files/text_encoding.h"

namespace iclab {
namespace {

constexpr std::size_t kLongestNumber = 64;

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = trim(text.substr(prefix.size()));
  return true;
}

// With the minus sign in ASCII, and a space for each mark that only ever groups digits.
std::string with_plain_marks(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, '\'', ' ');
  if (is_ascii(cell)) return text;
  for (const auto& [mark, plain] : {std::pair<std::string_view, const char*>{"\u2212", "-"},
                                    {"\u00A0", " "},
                                    {"\u202F", " "},
                                    {"\u2009", " "},
                                    {"\u2019", " "}}) {
    for (std::size_t at = 0; (at = text.find(mark, at)) != std::string::npos;)
      text.replace(at, mark.size(), plain);
  }
  return text;
}

// Groups are of three digits, or with commas of two before the last, as in India.
std::optional<std::string> without_groups(std::string_view whole, char mark) {
  if (whole.find(' ') != std::string_view::npos) mark = ' ';
  std::string digits;
  for (bool is_last = false; !is_last;) {
    const std::string_view group = whole.substr(0, whole.find(mark));
    is_last = group.size() == whole.size();
    const bool fits = digits.empty()
                          ? is_last || (!group.empty() && group.size() <= 3 && group[0] != '0')
                          : group.size() == 3 || (group.size() == 2 && mark == ',' && !is_last);
    if (!fits || !std::ranges::all_of(group, is_decimal_digit)) return std::nullopt;
    digits += group;
    if (!is_last) whole.remove_prefix(group.size() + 1);
  }
  return digits;
}

std::optional<double> value_with(char decimal, std::string_view digits, std::string_view exponent) {
  const auto mark = digits.find(decimal);
  auto plain = without_groups(digits.substr(0, mark), decimal == '.' ? ',' : '.');
  if (!plain) return std::nullopt;
  if (mark != std::string_view::npos) plain->append(".").append(digits.substr(mark + 1));
  return parse_number(plain->append(exponent));
}

std::size_t exponent_length(std::string_view text) {
  if (!text.starts_with('e') && !text.starts_with('E')) return 0;
  const std::size_t first = text.size() > 1 && (text[1] == '+' || text[1] == '-') ? 2 : 1;
  const auto end = std::min(text.size(), text.find_first_not_of("0123456789", first));
  return end > first ? end : 0;
}

WrittenNumber read_decorated(std::string_view text) {
  const bool in_brackets = text.starts_with('(') && text.ends_with(')');  // as accountants negate
  if (in_brackets) text = text.substr(1, text.size() - 2);
  bool is_negative = in_brackets || take_prefix(text, "-");
  WrittenNumber number;
  for (const char* currency : {"$", "\u20AC", "\u00A3", "\u00A5", "\u20B9"}) {
    if (take_prefix(text, currency)) number.unit += currency;
  }
  if (!is_negative && !take_prefix(text, "+")) is_negative = take_prefix(text, "-");
  const std::string_view digits = trim(text.substr(0, text.find_first_not_of("0123456789., ")));
  text = trim(text).substr(digits.size());
  const std::string_view exponent = text.substr(0, exponent_length(text));
  const std::string_view unit = trim(text.substr(exponent.size()));
  if (std::ranges::any_of(unit, is_decimal_digit) || unit == "-") return {};
  number.unit += unit;
  number.with_point = value_with('.', digits, exponent);
  number.with_comma = value_with(',', digits, exponent);
  if (is_negative && number.with_point) *number.with_point *= -1;
  if (is_negative && number.with_comma) *number.with_comma *= -1;
  return number;
}

}  // namespace

std::optional<double> read_plain_number(std::string_view cell, DecimalMark mark) {
  if (mark == DecimalMark::point) return parse_number(cell);
  std::array<char, kLongestNumber> copy;
  if (cell.size() > copy.size()) return std::nullopt;
  std::ranges::transform(cell, copy.begin(),
                         [](char c) { return c == '.' ? '?' : (c == ',' ? '.' : c); });
  return parse_number({copy.data(), cell.size()});
}

WrittenNumber read_written_number(std::string_view cell) {
  const auto mark = std::ranges::find_if(cell, [](char c) { return c == '.' || c == ','; });
  if (mark == cell.end() || cell.end() - mark != 4) {  // so it groups no thousands
    const bool is_comma = mark != cell.end() && *mark == ',';
    const auto plain = read_plain_number(cell, is_comma ? DecimalMark::comma : DecimalMark::point);
    if (plain && mark == cell.end()) return {plain, plain, {}};
    if (plain) return is_comma ? WrittenNumber{{}, plain, {}} : WrittenNumber{plain, {}, {}};
  }
  if (cell.size() > kLongestNumber || std::ranges::none_of(cell, is_decimal_digit)) return {};
  return read_decorated(trim(with_plain_marks(cell)));
}

}  // namespace iclab

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iclab {

enum class DecimalMark { point, comma };
inline std::vector<std::string> names_of(DecimalMark /*mark*/) { return {"point", "comma"}; }

// A number as a spreadsheet shows it: 1234.5, 1,234.5, 1 234,5, -$12, (12), 12 % or 12 kg.
struct WrittenNumber {
  // What it is under each decimal mark, where it can be read so. "1,234" has two values.
  std::optional<double> with_point;
  std::optional<double> with_comma;
  std::string unit;  // a currency sign before it, and whatever follows it

  bool is_number() const { return with_point || with_comma; }
  bool is_ambiguous() const { return with_point && with_comma && *with_point != *with_comma; }
  std::optional<double> with(DecimalMark mark) const {
    return mark == DecimalMark::point ? with_point : with_comma;
  }
};

WrittenNumber read_written_number(std::string_view cell);

// A faster read_written_number, for cells with only digits, a sign, `mark` and an exponent.
std::optional<double> read_plain_number(std::string_view cell, DecimalMark mark);

}  // namespace iclab

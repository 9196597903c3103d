#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"

// Values as the cells of a spreadsheet, and back.
namespace iclab {

// Text that a spreadsheet would compute, or turn into a number or a date, gets an apostrophe first.
std::string spreadsheet_cell(const Value& value);
// The value of such a cell. Between semicolons, a number may have a decimal comma.
Value cell_value(std::string_view cell, char separator);

// A word as a number or truth value where it reads as one, and otherwise as a string.
Value typed_word(std::string_view word);

// The cells between commas, quoted where needed, and a newline.
std::string csv_line(const std::vector<std::string>& cells);

}  // namespace iclab

#include "records/csv.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/text.h"
#include "records/input_file.h"
#include "records/record.h"

namespace iclab {
namespace {

char commonest_separator(std::string_view text) {
  std::string outside_quotes;
  bool in_quotes = false;
  for (const char c : trim(text)) {
    if (c == '"') in_quotes = !in_quotes;
    if (in_quotes) continue;
    if (c == '\n' || c == '\r') break;
    outside_quotes += c;
  }
  return std::ranges::max(std::string_view(",;\t"), {},
                          [&](char c) { return std::ranges::count(outside_quotes, c); });
}

void flatten_into(Value& flat, const Value& object, const std::string& prefix) {
  for (const auto& [key, value] : object.as_object()) {
    if (value.is_object()) {
      flatten_into(flat, value, prefix + key + ".");
    } else {
      flat.set(prefix + key, value);
    }
  }
}

}  // namespace

CsvReader::CsvReader(std::string_view text, std::string name)
    : rest_(text), name_(std::move(name)) {
  if (text.find('\0') != std::string_view::npos) {
    throw UsageError("{}: holds NUL bytes, so it is UTF-16 or not text; save it as UTF-8 CSV",
                     name_);
  }
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
  separator_ = commonest_separator(rest_);
  if (!read_row(header_)) throw UsageError("{}: is empty; a table needs a header line", name_);
  std::set<std::string> seen;
  for (const auto& column : header_) {
    if (column.empty() || seen.insert(column).second) continue;
    throw UsageError("{}: the header names {} twice", place(), excerpt(column));
  }
}

std::string CsvReader::place() const { return fmt::format("{}: line {}", name_, row_line_); }

std::string CsvReader::read_quoted_cell() {
  std::string cell;
  for (;;) {
    const auto close = rest_.find('"', 1);
    if (close == std::string_view::npos) throw UsageError("{}: a quote is never closed", place());
    cell += rest_.substr(1, close - 1);
    rest_.remove_prefix(close + 1);
    if (!rest_.starts_with('"')) break;
    cell += '"';  // a doubled quote
  }
  next_line_ += std::ranges::count(cell, '\n');
  return cell;
}

std::string CsvReader::read_cell() {
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  const bool is_quoted = rest_.starts_with('"');
  std::string cell = is_quoted ? read_quoted_cell() : std::string();
  const auto length =
      std::ranges::find_if(rest_,
                           [&](char c) { return c == separator_ || c == '\n' || c == '\r'; }) -
      rest_.begin();
  const std::string_view bare = trim(rest_.substr(0, length));
  rest_.remove_prefix(length);
  if (!is_quoted) return std::string(bare);
  if (!bare.empty()) throw UsageError("{}: {} follows a closing quote", place(), excerpt(bare));
  return cell;
}

bool CsvReader::read_row(std::vector<std::string>& cells) {
  while (!rest_.empty()) {
    row_line_ = next_line_;
    cells.assign(1, read_cell());
    while (rest_.starts_with(separator_)) {
      rest_.remove_prefix(1);
      cells.push_back(read_cell());
    }
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    ++next_line_;
    if (!std::ranges::all_of(cells, [](const auto& cell) { return cell.empty(); })) return true;
  }
  return false;
}

bool CsvReader::next(std::vector<std::string>& cells) {
  if (!read_row(cells)) return false;
  if (cells.size() == header_.size()) return true;
  throw UsageError(
      "{}: has {} cells where the header has {}; the first line must name every column", place(),
      cells.size(), header_.size());
}

std::string csv_line(const std::vector<std::string>& cells) {
  std::vector<std::string> written;
  for (const auto& cell : cells) {
    if (cell.find_first_of(",;\t\"\r\n") == std::string::npos && trim(cell).size() == cell.size()) {
      written.push_back(cell);
    } else {
      written.push_back('"' + join(split(cell, '"'), "\"\"") + '"');
    }
  }
  return join(written, ",") + '\n';
}

Value flattened(const Value& row) {
  Value flat = Value::object();
  flatten_into(flat, row, "");
  return flat;
}

Value unflattened(const Value& flat) {
  Value row = Value::object();
  for (const auto& [name, value] : flat.as_object()) {
    const auto dot = name.find('.');
    const std::string owner = name.substr(0, dot);
    if (dot == std::string::npos || flat.has(owner)) {
      row.set(name, value);
    } else {
      row.set(owner, Value(row.get(owner)).set(name.substr(dot + 1), value));
    }
  }
  return row;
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

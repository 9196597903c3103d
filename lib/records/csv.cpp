#include "records/csv.h"

#include <algorithm>
#include <set>
#include <span>

#include "core/error.h"
#include "core/text.h"
#include "records/input_file.h"
#include "records/record.h"
#include "records/text_encoding.h"
#include "records/written_number.h"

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

CsvReader::CsvReader(std::string_view text, std::string name, const CsvHints& hints)
    : text_(text), name_(std::move(name)), may_have_titles_(hints.may_have_titles) {
  if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
  if (const auto nul = text_.find('\0'); nul != std::string_view::npos) {
    throw UsageError("{}: holds a NUL byte, so it is damaged or not text; save it as UTF-8 CSV",
                     place_of(static_cast<Index>(nul)));
  }
  const CsvLayout layout = at_place(name_, [&] { return find_csv_layout(text_, hints); });
  rows_ = CsvRows(text_, layout.separator, layout.header_offset);
  if (!read_row(rows_, header_))
    throw UsageError("{}: is empty; a table needs a header line", name_);
  if (layout.skipped_rows > 0) {
    notes_.push_back(
        fmt::format("the header is line {}, and what is above it is left out", line_of(offset())));
  }
  std::set<std::string> seen;
  for (const auto& column : header_) {
    if (column.empty() || seen.insert(column).second) continue;
    throw UsageError("{}: the header names {} twice", place(), excerpt(column));
  }
}

Index CsvReader::line_of(Index offset) const {
  if (offset < known_offset_) {
    known_offset_ = 0;
    known_line_ = 1;
  }
  known_line_ += count_line_ends(text_.substr(known_offset_, offset - known_offset_));
  known_offset_ = offset;
  return known_line_;
}

std::string CsvReader::place_of(Index offset) const {
  return fmt::format("{}: line {}", name_, line_of(offset));
}

bool CsvReader::read_row(CsvRows& rows, std::vector<std::string>& cells) const {
  try {
    return rows.next(cells);
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", place_of(rows.offset()), error.what());
  }
}

// A row of totals, or a text that stands alone.
bool CsvReader::is_footer(const std::vector<std::string>& cells) const {
  const auto is_filled = [](const std::string& cell) { return !cell.empty(); };
  const std::string& label = *std::ranges::find_if(cells, is_filled);
  const bool is_alone = (cells.size() == 1 || header_.size() > 2) && is_filled(cells[0]) &&
                        std::none_of(cells.begin() + 1, cells.end(), is_filled);
  if (is_alone) return !read_written_number(label).is_number();
  if (label.find_first_of("TtSsGg") != 0) return false;  // spares nearly every row the folding
  static const auto totals = split("total,totals,total:,grand total,sum,summe,gesamt", ',');
  return std::ranges::count(totals, folded_name(label)) > 0;
}

bool CsvReader::only_footers_follow() const {
  constexpr int kMostFooters = 16;
  CsvRows ahead = rows_;
  std::vector<std::string> cells;
  for (int count = 0; count < kMostFooters; ++count) {
    if (!read_row(ahead, cells)) return true;
    if (!is_footer(cells)) return false;
  }
  return false;
}

bool CsvReader::next(std::vector<std::string>& cells) {
  do {
    if (!read_row(rows_, cells)) return false;
  } while (may_have_titles_ && cells == header_);
  if (may_have_titles_ && is_footer(cells) && only_footers_follow()) {
    notes_.push_back(fmt::format("line {} and any below it are totals or notes, and are left out",
                                 line_of(offset())));
    return false;
  }
  // A separator at the end of a line adds an empty cell, to a row or to the header.
  const auto& longer = cells.size() > header_.size() ? cells : header_;
  const auto surplus = std::span(longer).subspan(std::min(cells.size(), header_.size()));
  if (std::ranges::count(surplus, "") == std::ssize(surplus)) {
    cells.resize(header_.size());
    return true;
  }
  throw UsageError(
      "{}: has {} cells where the header has {}; {}", place(), cells.size(), header_.size(),
      cells.size() < header_.size()
          ? "was the file cut? A row needs a separator for each column"
          : "name every column, and quote cells that hold the separator, such as a decimal comma");
}

void CsvReader::read_at(Index offset, std::vector<std::string>& cells) const {
  CsvRows(text_, separator(), offset).next(cells);
  cells.resize(header_.size());
}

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

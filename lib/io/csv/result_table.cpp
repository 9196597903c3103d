#include "io/csv/result_table.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "io/csv/csv_cells.h"
#include "io/files/text_encoding.h"
#include "io/folded_name.h"

namespace iclab {
namespace {

// As R, pandas, databases and spreadsheets write a number that they do not have.
bool is_missing_number(std::string_view cell) {
  static const Names words = split(
      "NA N/A n/a <NA> NaN nan NULL null None #N/A #NV #DIV/0! #NUM! #VALUE! #ZAHL! #WERT!", ' ');
  return std::ranges::count(words, cell) > 0;
}

bool names_measure(const std::string& column) {
  static const Names names = split(
      "value se min max count failed loss lr grad_norm prediction y y_clean mean bound expected "
      "step examples prompts",
      ' ');
  return std::ranges::count(names, column) > 0;
}

bool names_total(std::string_view cell) {
  return std::ranges::count(split("total,totals,total:,grand total,summe,gesamt", ','),
                            folded_name(cell)) > 0;
}

// A cell with an apostrophe before it is text, whatever follows.
WrittenNumber result_number(std::string_view cell) {
  if (cell.starts_with('\'')) return {};
  WrittenNumber number = read_written_number(cell);
  return number.unit.empty() || number.unit == "%" ? number : WrittenNumber{};
}

}  // namespace

std::optional<DecimalMark> ResultTable::Marks::only() const {
  if (point == comma) return std::nullopt;
  return point ? DecimalMark::point : DecimalMark::comma;
}

ResultTable::ResultTable(std::string_view text, const std::string& name) : reader_(text, name) {
  for (const std::string& column : reader_.header())
    columns_.emplace_back().is_measure = names_measure(column);
  survey(reader_);
}

// Passes over the header where it comes again, as it does in files that were joined.
bool ResultTable::read_cells(CsvReader& reader) {
  while (reader.next(cells_)) {
    cells_[0] = std::string(without_byte_order_mark(cells_[0]));
    if (cells_ != reader.header()) return true;
  }
  return false;
}

// Between commas or tabs, 64,128 may be a list, as we write those.
bool ResultTable::may_have_commas(const Column& column) const {
  return column.is_measure || reader_.separator() == ';' || marks_.only() == DecimalMark::comma;
}

void ResultTable::survey(CsvReader reader) {
  while (read_cells(reader)) {
    last_offset_ = reader.offset();
    for (std::size_t c = 0; c < cells_.size(); ++c) {
      if (cells_[c].empty()) continue;
      Column& column = columns_[c];
      const WrittenNumber number = result_number(cells_[c]);
      column.has_numbers |= number.is_number();
      column.has_words |= !number.is_number() && !is_missing_number(cells_[c]);
      column.marks.point |= number.with_point && !number.with_comma;
      column.marks.comma |= number.with_comma && !number.with_point;
    }
  }
  for (const Column& column : columns_) {
    if (column.has_words && !column.is_measure) continue;
    marks_.point |= column.marks.point;
    marks_.comma |= column.marks.comma && (column.is_measure || reader.separator() == ';');
  }
}

double ResultTable::number_in(std::size_t c, const WrittenNumber& number) {
  if (!number.is_ambiguous()) return number.with_point ? *number.with_point : *number.with_comma;
  Column& column = columns_[c];
  if (const auto mark = column.marks.only()) return *number.with(*mark);
  if (const auto mark = marks_.only()) return *number.with(*mark);
  // Nothing says whether the one mark in the cell groups thousands. The separator suggests it.
  const bool has_comma = cells_[c].find(',') != std::string::npos;
  const bool has_semicolons = reader_.separator() == ';';
  const double value = has_comma && has_semicolons ? *number.with_comma : *number.with_point;
  if (has_comma != has_semicolons && !std::exchange(column.was_warned_of, true)) {
    warn(fmt::format(
        "{}: {} in {} is read as {}, though it may mean {}; save the file without "
        "separators of thousands",
        place(), excerpt(cells_[c]), excerpt(reader_.header()[c]), value, *number.with_comma));
  }
  return value;
}

Value ResultTable::value_of(std::size_t c) {
  const std::string& cell = cells_[c];
  const Column& column = columns_[c];
  const bool holds_numbers = column.is_measure || (column.has_numbers && !column.has_words);
  if (holds_numbers && is_missing_number(cell)) return {};
  const bool has_comma = cell.find(',') != std::string::npos;
  const bool is_decorated = cell.find_first_not_of("0123456789+-") != std::string::npos;
  const WrittenNumber number = is_decorated ? result_number(cell) : WrittenNumber{};
  // Elsewhere 10% or (1) may be a name.
  const bool is_plain = cell.find_first_not_of("0123456789+-.,eE") == std::string::npos;
  if (!number.is_number() || (!is_plain && !column.is_measure) ||
      (has_comma && !may_have_commas(column)) || (!holds_numbers && !has_comma))
    return cell_value(cell, reader_.separator());
  const double value = number_in(c, number);
  if (number.unit == "%") return value / 100;
  const bool is_grouped_integer = std::trunc(value) == value && std::abs(value) >= 1000 &&
                                  std::abs(value) <= kMaxCount && parse_number(cell) != value;
  return is_grouped_integer ? Value(static_cast<Index>(value)) : Value(value);
}

std::optional<Value> ResultTable::next() {
  if (!read_cells(reader_)) return std::nullopt;
  if (reader_.offset() == last_offset_ && names_total(cells_[0]))
    warn(place() +
         ": looks like a row of totals, but is read as a result; delete it if it is none");
  Value flat = Value::object();
  for (std::size_t c = 0; c < cells_.size(); ++c) {
    if (cells_[c].empty()) continue;
    if (const std::string& name = reader_.header()[c]; !name.empty()) {
      if (Value value = value_of(c); !value.is_null()) flat.set(name, std::move(value));
    } else if (c > 0 &&
               !std::exchange(warned_of_nameless_, true)) {  // pandas and R put an index first
      warn(
          fmt::format("{}: column {} has no name, and columns without one are left out; the "
                      "first line must be the header",
                      place(), c + 1));
    }
  }
  return flat;
}

}  // namespace iclab

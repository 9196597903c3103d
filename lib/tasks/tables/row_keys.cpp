#include "tasks/tables/row_keys.h"

#include <algorithm>
#include <bit>

#include "io/folded_name.h"
#include "tasks/tables/name_index.h"

namespace iclab {
namespace {

std::optional<double> number_in(const std::string& cell, DecimalMark mark) {
  if (const auto plain = read_plain_number(cell, mark)) return plain;
  const WrittenNumber number = read_written_number(cell);
  if (number.with(mark)) return number.with(mark);
  return number.with_point ? number.with_point : number.with_comma;
}

}  // namespace

RowKeyMaker::RowKeyMaker(Names columns, const Names& header, const std::vector<TableColumn>& used) {
  std::vector<DecimalMark> marks(header.size(), used.back().decimal.value_or(DecimalMark::point));
  for (const TableColumn& column : used)
    marks[column.place] = column.decimal.value_or(DecimalMark::point);
  std::vector<std::pair<std::string, std::string>> sorted;
  for (std::string& name : columns) sorted.emplace_back(folded_name(name), std::move(name));
  std::ranges::sort(sorted);
  const NameIndex index(header);
  for (const auto& entry : sorted) {
    const auto place = index.find(entry.second);
    if (place) parts_.push_back({*place, marks[*place]});
  }
}

RowKey RowKeyMaker::key_of(const std::vector<std::string>& cells) {
  static const CellRules usual_rules;
  content_.clear();
  for (const auto& [place, mark] : parts_) {
    const std::string& cell = cells[place];
    if (const auto number = number_in(cell, mark)) {
      // Rounded to 11 digits, since a spreadsheet saves only 15 of a program's 17.
      const std::uint64_t bits = (std::bit_cast<std::uint64_t>(*number + 0.0) + (1U << 15U)) >> 16U;
      for (unsigned shift = 0; shift < 48; shift += 8) content_ += static_cast<char>(bits >> shift);
    } else if (!usual_rules.is_missing(cell)) {
      // Spreadsheets write True as TRUE.
      for (const char c : cell)
        content_ += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
    content_ += '\0';
  }
  return row_key_of(content_);
}

}  // namespace iclab

#include "plot/table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/text.h"

namespace iclab::plot {

void Table::add(const Value& flat_row) {
  for (const auto& [name, value] : flat_row.as_object()) {
    const auto [entry, is_new_column] = columns_.try_emplace(name);
    if (is_new_column) names_.push_back(name);
    if (value.is_null()) continue;
    Column& column = entry->second;
    const std::string text =
        value.is_number() ? shortest_text(value.as_number()) : '"' + value.text();
    const auto [code, is_new] = column.code_of_text.try_emplace(text, column.values.size());
    if (is_new) column.values.push_back(value);
    column.codes.resize(size_);
    column.codes.push_back(code->second);
  }
  ++size_;
}

void Table::clear(Row row, const std::string& column) {
  if (code(row, column) != 0) columns_.at(column).codes[row] = 0;
}

Rows Table::all_rows() const {
  Rows rows(size_);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Table::Code Table::code(Row row, const std::string& column) const {
  const auto found = columns_.find(column);
  return found == columns_.end() || row >= found->second.codes.size() ? 0
                                                                      : found->second.codes[row];
}

const Value& Table::at(Row row, const std::string& column) const {
  static const Value null;
  const Code found = code(row, column);
  return found == 0 ? null : columns_.at(column).values[found];
}

void Table::require(const std::string& column, std::string_view option) const {
  if (!columns_.contains(column))
    fail_unknown(fmt::format("column for {}", option), column, names_);
}

bool Table::any_has(const Rows& rows, const std::string& column) const {
  return columns_.contains(column) &&
         std::ranges::any_of(rows, [&](Row row) { return code(row, column) != 0; });
}

bool Table::is_numeric(const Rows& rows, const std::string& column) const {
  return any_has(rows, column) && std::ranges::all_of(rows, [&](Row row) {
           return at(row, column).is_null() || at(row, column).is_number();
         });
}

std::vector<Rows> Table::group(const Rows& rows, const Columns& columns) const {
  std::map<std::vector<std::pair<double, Code>>, Rows> groups;
  std::vector<std::pair<double, Code>> key;
  for (const Row row : rows) {
    key.clear();
    for (const auto& column : columns) {
      const Value& value = at(row, column);
      key.emplace_back(value.is_number() ? value.as_number() : -HUGE_VAL, code(row, column));
    }
    groups[key].push_back(row);
  }
  std::vector<Rows> result;
  result.reserve(groups.size());
  for (auto& entry : groups) result.push_back(std::move(entry.second));
  return result;
}

}  // namespace iclab::plot

#include "tasks/tables/table_column.h"

#include <strings.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/error.h"
#include "core/text.h"
#include "io/folded_name.h"

namespace iclab {
namespace {

bool is_one_of(std::string_view cell, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return word.size() == cell.size() && strncasecmp(word.data(), cell.data(), word.size()) == 0;
  });
}

// id, customer_id, PassengerId, and pandas' names for an index.
bool is_identifier_name(std::string_view name) {
  const std::string folded = folded_name(name);
  const bool ends_in_capital = name.size() > 2 && (name.ends_with("Id") || name.ends_with("ID")) &&
                               name[name.size() - 3] >= 'a' && name[name.size() - 3] <= 'z';
  return folded == "id" || folded.ends_with(" id") || ends_in_capital ||
         folded.starts_with("unnamed: ");
}

}  // namespace

bool CellRules::is_missing(std::string_view cell) const {
  if (cell.empty() || std::ranges::count(missing, cell) > 0) return true;
  if (cell.front() >= '0' && cell.front() <= '9') return false;
  if (std::ranges::count(not_missing, cell) > 0) return false;
  return is_one_of(
      cell, {"NA", "N/A", "N.A.", "<NA>", "NaN", "-NaN", "NaT", "null", "missing", "?", "\\N",
             "#N/A", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"});
}

bool CellRules::is_missing_number(std::string_view cell) const {
  if (std::ranges::count(not_missing, cell) > 0) return false;
  return is_missing(cell) ||
         is_one_of(cell, {"none", "nil", "-", "--", "\u2013", "\u2014", ".", "..", "..."});
}

double TableColumn::value_of(const std::string& cell, const CellRules& rules) const {
  constexpr double kLargest = 1e150;  // whose square still sums
  if (is_withheld) return NAN;
  if (rules.is_missing(cell)) return is_tick() ? 0 : NAN;
  if (kind == ColumnKind::categories) {
    const auto found = category_of.find(cell);
    if (found == category_of.end()) return NAN;
    return is_tick() ? 1 : static_cast<double>(found->second);
  }
  const auto plain = decimal && unit.empty() ? read_plain_number(cell, *decimal) : std::nullopt;
  if (plain && std::abs(*plain) <= kLargest) return *plain;
  const WrittenNumber number = read_written_number(cell);
  if (!number.is_number() && rules.is_missing_number(cell)) return NAN;
  if (!decimal && number.is_ambiguous()) {
    throw UsageError(
        "column {} holds {}, which may be {} or {}, and no other number tells; give --decimal "
        "point or --decimal comma",
        excerpt(name), excerpt(cell), *number.with_point, *number.with_comma);
  }
  const auto value = number.with(decimal.value_or(DecimalMark::point));
  if (value && number.unit == unit && std::abs(*value) <= kLargest) return *value;
  if (!value && number.is_number()) {
    throw UsageError("column {} holds {} among numbers with a decimal {}; write them all one way",
                     excerpt(name), excerpt(cell), name_of(decimal.value_or(DecimalMark::point)));
  }
  throw UsageError(
      "column {} holds {} among numbers{}; fix the cell, name it with --missing, or give the "
      "column to --categorical or --ignore",
      excerpt(name), excerpt(cell), unit.empty() ? "" : " in " + excerpt(unit));
}

void ColumnSurvey::add(const std::string& cell) {
  ++cells_;
  if (rules_->is_missing(cell)) return;
  ++filled_;
  if (!has_too_many_categories()) values_.insert(cell);
  const WrittenNumber number = read_written_number(cell);
  if (number.is_number()) return add_number(number, cell.find(',') != std::string::npos);
  if (rules_->is_missing_number(cell)) {
    ++dashes_;
  } else if (words_.size() < 2) {
    words_.insert(cell);
  }
}

void ColumnSurvey::add_number(const WrittenNumber& number, bool has_comma) {
  constexpr std::size_t kMostUnits = 16;
  if (by_unit_.size() >= kMostUnits && !number.unit.empty() && !by_unit_.contains(number.unit))
    return;
  Numbers& numbers = by_unit_[number.unit];
  ++numbers.count;
  numbers.evidence.point += number.with_comma ? 0 : 1;
  numbers.evidence.comma += number.with_point ? 0 : 1;
  numbers.evidence.has_comma = numbers.evidence.has_comma || has_comma;
  const double value = number.with_point ? *number.with_point : *number.with_comma;
  all_whole_ = all_whole_ && std::trunc(value) == value;
  counts_rows_ = counts_rows_ && (last_ ? value == *last_ + 1 : value == 0 || value == 1);
  last_ = value;
}

void ColumnSurvey::pass_over(const std::string& cell) {
  const auto value = counts_rows_ ? parse_number(cell) : std::nullopt;
  if (value && (last_ ? *value == *last_ + 1 : *value == 0 || *value == 1)) last_ = value;
}

std::pair<std::string, ColumnSurvey::Numbers> ColumnSurvey::commonest() const {
  if (by_unit_.empty()) return {};
  return *std::ranges::max_element(by_unit_, {},
                                   [](const auto& unit) { return unit.second.count; });
}

// A few other cells among numbers, or many of one word, are mistakes or a mark for a missing value.
// Reading the column then names the first.
bool ColumnSurvey::holds_numbers(bool is_target) const {
  const auto [unit, numbers] = commonest();
  const Index others = filled_ - dashes_ - numbers.count;
  if (numbers.count < std::max<Index>(1, others)) return false;
  if (!unit.empty() && others > 0 && !has_too_many_categories()) return false;  // 1st, 2nd, 3rd
  return is_target || 10 * others <= filled_ || words_.size() + by_unit_.size() <= 2;
}

ColumnKind ColumnSurvey::kind(std::string_view name, bool is_target) const {
  constexpr Index kShortestCount = 20;  // fewer numbers in a row may be chance, or a design
  if (filled_ == dashes_) return ColumnKind::empty;
  if (holds_numbers(is_target)) {
    const bool identifies =
        (counts_rows_ && filled_ >= kShortestCount) || (all_whole_ && is_identifier_name(name));
    return identifies && !is_target ? ColumnKind::identifier : ColumnKind::numbers;
  }
  if (!is_target && values_.size() == 1 && filled_ == cells_) return ColumnKind::constant;
  const bool values_repeat = std::ssize(values_) <= std::max<Index>(2, filled_ / 2);
  return is_target || (values_repeat && !has_too_many_categories()) ? ColumnKind::categories
                                                                    : ColumnKind::text;
}

std::vector<std::string> ColumnSurvey::categories() const {
  std::vector<std::string> sorted(values_.begin(), values_.end());
  std::ranges::stable_sort(sorted, {}, [](const std::string& value) {
    const WrittenNumber number = read_written_number(value);
    return std::tuple(number.with_point.value_or(number.with_comma.value_or(HUGE_VAL)),
                      folded_name(value));
  });
  return sorted;
}

}  // namespace iclab

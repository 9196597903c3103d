#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/options.h"
#include "io/csv/written_number.h"

// Finding out what a column of a table holds, and reading its cells as numbers.
namespace iclab {

inline constexpr Index kMostCategories = 4096;

// How a user overrides what is found out.
struct CellRules {
  std::optional<DecimalMark> decimal;
  std::vector<std::string> missing;  // besides the usual words
  Index most_categories = 32;
  std::vector<std::string> not_missing{};  // although they are among the usual words

  // Empty, NA and the like. In a column of numbers, so are `none` and a dash.
  bool is_missing(std::string_view cell) const;
  bool is_missing_number(std::string_view cell) const;
};

enum class ColumnKind { numbers, categories, empty, constant, text, identifier };

// A column that is ready to be read.
struct TableColumn {
  std::string name;
  Index place = 0;  // in a row of the file
  ColumnKind kind = ColumnKind::numbers;
  std::optional<DecimalMark> decimal{};  // unset where the file does not tell
  std::string unit{};
  std::vector<std::string> categories{};                 // in order of value or of the alphabet
  std::unordered_map<std::string, Index> category_of{};  // by the file's spelling
  bool is_withheld = false;  // a model's column that --ignore names, and so is always missing

  // A tick box holds one word, such as x. Its blank cells are a second category, and not missing.
  bool is_tick() const { return categories.size() == 1; }
  // The number, or the category's place; NaN if it is missing.
  double value_of(const std::string& cell, const CellRules& rules) const;
};

// How many numbers can be read only with a decimal point, and only with a comma.
struct MarkEvidence {
  Index point = 0;
  Index comma = 0;
  bool has_comma = false;  // whether any has one, as either mark
};

// Sees every cell of a column, in memory that does not grow with their number.
class ColumnSurvey {
 public:
  explicit ColumnSurvey(const CellRules& rules) : rules_(&rules) {}
  void add(const std::string& cell);
  // For the cell of a row that is left out, which may still be part of a count of the rows.
  void pass_over(const std::string& cell);

  ColumnKind kind(std::string_view name, bool is_target) const;
  bool has_too_many_categories() const { return std::ssize(values_) > rules_->most_categories; }
  std::vector<std::string> categories() const;
  // Of the numbers that have the commonest unit.
  std::string unit() const { return commonest().first; }
  MarkEvidence evidence() const { return commonest().second.evidence; }

 private:
  struct Numbers {
    Index count = 0;
    MarkEvidence evidence;
  };
  std::pair<std::string, Numbers> commonest() const;
  void add_number(const WrittenNumber& number, bool has_comma);
  bool holds_numbers(bool is_target) const;

  const CellRules* rules_;
  Index cells_ = 0;
  Index filled_ = 0;
  Index dashes_ = 0;  // cells that are missing only if the column holds numbers
  std::map<std::string, Numbers> by_unit_;
  std::set<std::string> values_;  // until there are too many
  std::set<std::string> words_;   // the first two that are no numbers
  bool all_whole_ = true;
  bool counts_rows_ = true;  // 0, 1, 2, .. or 1, 2, 3, ..
  std::optional<double> last_;
};

}  // namespace iclab

#pragma once

#include "io/csv/csv.h"
#include "tasks/tables/row_split.h"
#include "tasks/tables/table_column.h"

namespace iclab {

enum class Separator { comma, semicolon, tab, bar };
inline std::vector<std::string> names_of(Separator /*unused*/) {
  return {"comma", "semicolon", "tab", "bar"};
}

enum class OnMissing { impute, drop, refuse };
inline std::vector<std::string> names_of(OnMissing /*unused*/) {
  return {"impute", "drop", "refuse"};
}

// The options that tables and texts share.
void declare_not_missing(Options& options, std::vector<std::string>& words);
void declare_header_line(Options& options, std::optional<Index>& line);
void declare_split_by(Options& options, std::optional<SplitBy>& split_by);

// Which columns of a file are used, and how they are read.
struct TableOptions {
  void declare_columns(Options& options);
  void declare_reading(Options& options);
  CsvHints csv_hints() const;
  CellRules cell_rules() const;

  std::string target;
  std::vector<std::string> ignored{};
  std::vector<std::string> categorical{};
  std::vector<std::string> numeric{};
  std::optional<Index> most_categories{};
  std::vector<std::string> missing{};
  std::optional<OnMissing> on_missing{};
  std::optional<Separator> separator{};
  std::optional<DecimalMark> decimal{};
  std::optional<Index> header_line{};
  std::vector<std::string> not_missing{};
  bool may_lack_header = true;  // a stored task says so itself, by its header-line
  // In the first release, a row without a target ended a count of the rows, which made that column
  // an input. Its models must get the same inputs.
  bool gaps_end_counts = false;
  // The first release compared a number of --missing as text, and its models keep that reading.
  bool missing_by_value = true;
};

}  // namespace iclab

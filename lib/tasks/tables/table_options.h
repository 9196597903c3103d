#pragma once

#include "io/csv/csv.h"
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
};

}  // namespace iclab

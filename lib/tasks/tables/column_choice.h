#pragma once

#include "tasks/tables/table_options.h"

// Which columns of a table are used, and as what.
namespace iclab {

// The column of exactly that name, or else the only one that differs in case or in its gaps.
Index column_named(const std::vector<std::string>& header, const std::string& name);

// The inputs that the options leave, and then the target.
std::vector<TableColumn> wanted_columns(const std::vector<std::string>& header,
                                        const TableOptions& options);

struct SettledColumns {
  std::vector<TableColumn> used;
  std::vector<std::string> notes;  // on those that are left out or taken as categories
};
// Keeps the wanted columns whose surveys show numbers or categories, and makes them ready to be
// read.
SettledColumns settle_columns(std::vector<TableColumn> wanted,
                              const std::vector<ColumnSurvey>& surveys, const TableOptions& options,
                              const CsvReader& reader);

}  // namespace iclab

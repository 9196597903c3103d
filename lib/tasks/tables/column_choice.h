#pragma once

#include "tasks/tables/table_options.h"
#include "tasks/tables/table_schema.h"

// Which columns of a table are used, and as what.
namespace iclab {

// The column of exactly that name, or else the only one that differs in case or in its gaps.
Index column_named(const std::vector<std::string>& header, const std::string& name);

// The inputs that the options leave, and then the target.
std::vector<TableColumn> wanted_columns(const std::vector<std::string>& header,
                                        const TableOptions& options);

// The columns of a model, in its order. None if this is another table or another target; a file
// that has the target and only some of the inputs is an error.
std::vector<TableColumn> known_columns(const std::vector<std::string>& header,
                                       const TableOptions& options, const TableSchema& known);

// "; 'A' and 'a' count as two", if there are such names.
std::string note_on_twins(const Names& categories);

struct SettledColumns {
  std::vector<TableColumn> used;
  std::vector<std::string> notes;  // on those that are left out or taken as categories
};
// Keeps the wanted columns whose surveys show numbers or categories, and makes them ready to be
// read.
SettledColumns settle_columns(std::vector<TableColumn> wanted,
                              const std::vector<ColumnSurvey>& surveys, const TableOptions& options,
                              const CsvReader& reader);
// The same for known_columns, whose kinds and categories stay those of the model.
SettledColumns settle_known_columns(std::vector<TableColumn> known,
                                    const std::vector<ColumnSurvey>& surveys,
                                    const TableOptions& options, const CsvReader& reader);

}  // namespace iclab

#pragma once

#include <span>

#include "io/csv/csv.h"
#include "tasks/tables/row_split.h"
#include "tasks/tables/table_options.h"
#include "tasks/tables/table_schema.h"

namespace iclab {

// The columns of a CSV file that a task uses, as numbers. It keeps the text and where each row
// starts, and reads a row when it is asked for: numbers can take several times the room of text.
class NumericTable {
 public:
  // `text` is UTF-8. Every cell is checked here. A file that has the `known` columns is read as
  // those.
  NumericTable(std::string text, const std::string& file_name, const TableOptions& options,
               const TableSchema& known = {});
  NumericTable(const NumericTable&) = delete;
  NumericTable& operator=(const NumericTable&) = delete;

  Index rows() const { return std::ssize(offsets_); }
  Index text_bytes() const { return std::ssize(text_); }
  // The inputs, and then the target.
  const std::vector<TableColumn>& columns() const { return columns_; }
  bool has_known_columns() const { return has_known_columns_; }
  // Whether a cell is a number of --missing in another spelling, as -999.0 is of -999.
  bool has_respelled_gaps() const { return has_respelled_gaps_; }
  const Names& header() const { return reader_.header(); }
  bool has_header() const { return reader_.has_header(); }
  // What was left out, filled in or taken as categories, for warnings.
  const std::vector<std::string>& notes() const { return notes_; }

  // A value for each column, NaN where it is missing. `cells` is room to work in.
  void read_row(Index row, std::vector<std::string>& cells, std::span<double> values) const;
  // Identical rows stay on one side. It can be asked only once.
  RowSplit split(SplitBy split_by, Index world_seed, double test_share);
  const std::vector<RowKey>& keys() const { return keys_; }
  // The keys that other columns give, if the file's have the names of `header`.
  std::vector<RowKey> keys_of(const Names& columns, const Names& header) const;
  bool has_values_at(Index place) const;

 private:
  std::vector<ColumnSurvey> survey(const TableOptions& options);
  void add_gap_spellings(const std::vector<std::string>& cells, std::span<const double> gaps);
  void check_rows(OnMissing on_missing);
  void read_at(Index offset, std::vector<std::string>& cells, std::span<double> values) const;

  std::string text_;
  std::string name_;
  CellRules rules_;
  CsvReader reader_;
  std::vector<TableColumn> columns_;
  std::vector<Index> offsets_;
  std::vector<std::size_t> hashes_;  // of each row's values, until the split
  std::vector<RowKey> keys_;
  bool has_known_columns_ = false;
  bool has_respelled_gaps_ = false;
  Index unlabelled_ = 0;
  std::vector<std::string> notes_;
};

}  // namespace iclab

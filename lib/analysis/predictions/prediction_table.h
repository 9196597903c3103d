#pragma once

#include "io/csv/csv_rows.h"
#include "io/files/input_file.h"
#include "io/records/record.h"

namespace iclab {

// Predictions in CSV, read a piece at a time. Under a header that names them, a line is a row with
// those fields. Otherwise the numbers of a line are one list.
class PredictionTable {
 public:
  explicit PredictionTable(InputFile& input);
  std::optional<Record> next();

 private:
  bool read_piece();
  bool read_cells();
  void read_header();
  bool starts_with_header() const;
  Record named_row() const;
  Record list_row() const;

  InputFile& input_;
  std::string unread_;  // the start of a line that the piece lacks
  std::string piece_;
  char separator_ = ',';
  CsvRows rows_{{}, ','};
  Index line_ = 1;
  Index counted_ = 0;  // the bytes of the piece before that line
  std::vector<std::string> cells_;
  bool has_cells_ = false;  // which `next` is yet to give
  std::vector<std::string> header_;
  std::vector<std::size_t> order_;  // of the columns, by the numbers that end their names
  bool names_predictions_ = false;
};

}  // namespace iclab

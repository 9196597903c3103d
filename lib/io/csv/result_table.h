#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"
#include "io/csv/csv.h"
#include "io/csv/written_number.h"

namespace iclab {

// The rows of results in CSV text, which a spreadsheet, pandas or R may have saved again. A first
// pass finds the columns of numbers and their decimal marks, since 1.500 alone does not say.
class ResultTable {
 public:
  // `text` must outlive the table; `name` is for messages.
  ResultTable(std::string_view text, const std::string& name);

  // A flat row without its missing values; null at the end.
  std::optional<Value> next();
  std::string place() const { return reader_.place(); }

 private:
  // Whether there is a number that can be read only with that decimal mark.
  struct Marks {
    bool point = false;
    bool comma = false;
    std::optional<DecimalMark> only() const;
  };
  struct Column {
    bool is_measure = false;  // its name says that it holds numbers
    bool has_numbers = false;
    bool has_words = false;
    bool was_warned_of = false;
    Marks marks;
  };

  bool read_cells(CsvReader& reader);
  void survey(CsvReader reader);
  bool may_have_commas(const Column& column) const;
  Value value_of(std::size_t c);
  double number_in(std::size_t c, const WrittenNumber& number);

  CsvReader reader_;
  std::vector<std::string> cells_;
  std::vector<Column> columns_;
  Marks marks_;            // of all columns
  Index last_offset_ = 0;  // of the last row
  bool warned_of_nameless_ = false;
};

}  // namespace iclab

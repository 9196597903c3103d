#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"

namespace iclab {

// RFC 4180 text with a header line. The separator (comma, semicolon or tab) is the one that the
// header uses most. A byte-order mark, CR, blanks around a field and empty rows are ignored.
class CsvReader {
 public:
  // `text` must outlive the reader; `name` is for messages.
  CsvReader(std::string_view text, std::string name);

  const std::vector<std::string>& header() const { return header_; }
  // Fills `cells` with one per column; false at the end.
  bool next(std::vector<std::string>& cells);
  // "NAME: line N" for the row last read.
  std::string place() const;

 private:
  bool read_row(std::vector<std::string>& cells);
  std::string read_cell();
  std::string read_quoted_cell();

  std::string_view rest_;
  std::string name_;
  char separator_ = ',';
  Index next_line_ = 1;
  Index row_line_ = 1;
  std::vector<std::string> header_;
};

// One line, with its newline.
std::string csv_line(const std::vector<std::string>& cells);

// {"model":{"width":64}} becomes {"model.width":64}, and back.
Value flattened(const Value& row);
Value unflattened(const Value& flat);

// A word as a number or truth value where it reads as one, and otherwise as a string.
Value typed_word(std::string_view word);

}  // namespace iclab

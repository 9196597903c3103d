#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/index.h"

namespace iclab {

// Cuts text into rows of cells by RFC 4180. Blanks around a cell and rows without any text are
// skipped, and a line may end in LF, CRLF or CR. A copy goes on from the same place.
class CsvRows {
 public:
  CsvRows(std::string_view text, char separator, Index offset = 0)
      : text_(text), rest_(text.substr(offset)), separator_(separator) {}

  // False at the end. Broken quotes and too many cells are a UsageError.
  bool next(std::vector<std::string>& cells);
  char separator() const { return separator_; }
  Index offset() const { return offset_; }  // where the row last read, or tried, starts

 private:
  void read_cell(std::string& cell);

  std::string_view text_;
  std::string_view rest_;
  char separator_;
  Index offset_ = 0;
};

Index count_line_ends(std::string_view text);

}  // namespace iclab

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"
#include "records/csv_layout.h"
#include "records/csv_rows.h"

namespace iclab {

// A table with a header line, from UTF-8 text. Its separator is found by find_csv_layout.
class CsvReader {
 public:
  // `text` must outlive the reader; `name` is for messages.
  CsvReader(std::string_view text, std::string name, const CsvHints& hints = {});

  const std::vector<std::string>& header() const { return header_; }
  char separator() const { return rows_.separator(); }
  // Fills `cells` with one per column; false at the end. Where there may be titles, it passes over
  // a repeated header, and over totals and notes at the end.
  bool next(std::vector<std::string>& cells);
  // What was passed over so far, for warnings.
  const std::vector<std::string>& notes() const { return notes_; }

  // Where the row last read starts, and that row again.
  Index offset() const { return rows_.offset(); }
  void read_at(Index offset, std::vector<std::string>& cells) const;
  // "NAME: line N".
  std::string place() const { return place_of(offset()); }
  std::string place_of(Index offset) const;

 private:
  Index line_of(Index offset) const;
  bool read_row(CsvRows& rows, std::vector<std::string>& cells) const;
  bool is_footer(const std::vector<std::string>& cells) const;
  bool only_footers_follow() const;

  std::string_view text_;
  std::string name_;
  bool may_have_titles_;
  CsvRows rows_{{}, ','};
  std::vector<std::string> header_;
  std::vector<std::string> notes_;
  // The last line that was asked for, so that asking for each in turn is one pass.
  mutable Index known_offset_ = 0;
  mutable Index known_line_ = 1;
};

// One line, with its newline.
std::string csv_line(const std::vector<std::string>& cells);

// Text that a spreadsheet would compute, or turn into a number or a date, gets an apostrophe first.
std::string spreadsheet_cell(const Value& value);
// The value of such a cell. Between semicolons, a number may have a decimal comma.
Value cell_value(std::string_view cell, char separator);

// {"model":{"width":64}} becomes {"model.width":64}, and back.
Value flattened(const Value& row);
Value unflattened(const Value& flat);

// A word as a number or truth value where it reads as one, and otherwise as a string.
Value typed_word(std::string_view word);

}  // namespace iclab

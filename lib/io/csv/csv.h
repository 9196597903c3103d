#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/csv/csv_layout.h"
#include "io/csv/csv_rows.h"

namespace iclab {

// A table, from UTF-8 text. Its separator and header are found by find_csv_layout. Without a
// header, the columns are named 1, 2, 3, ..
class CsvReader {
 public:
  // `text` must outlive the reader; `name` is for messages.
  CsvReader(std::string_view text, std::string name, const CsvHints& hints = {});

  const std::vector<std::string>& header() const { return header_; }
  bool has_header() const { return has_header_; }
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
  bool has_header_ = true;
  CsvRows rows_{{}, ','};
  std::vector<std::string> header_;
  std::vector<std::string> notes_;
  // The last line that was asked for, so that asking for each in turn is one pass.
  mutable Index known_offset_ = 0;
  mutable Index known_line_ = 1;
};

}  // namespace iclab

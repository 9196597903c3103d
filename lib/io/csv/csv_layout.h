#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/index.h"

namespace iclab {

// What is known of a table beforehand.
struct CsvHints {
  std::optional<char> separator{};
  std::optional<Index> header_line{};  // from 1, and 0 for none
  // A table that people made, with a title above it or notes below, and a name in its header.
  bool may_have_titles = false;
  std::string column{};
  bool may_lack_header = false;  // then `column` may be the number of a column, from 1
};

struct CsvLayout {
  char separator = ',';
  Index header_offset = 0;
  Index skipped_rows = 0;  // above the header
  bool has_header = true;
  bool header_looks_like_data = false;
};

// The separator (tab, semicolon, comma or bar) is Excel's `sep=`, or else the one that cuts the
// first rows as it cuts the header. That is the first row; among titles, the fullest that has the
// name. There is no header if the column is given by its number, and the first row looks like data.
CsvLayout find_csv_layout(std::string_view text, const CsvHints& hints);

}  // namespace iclab

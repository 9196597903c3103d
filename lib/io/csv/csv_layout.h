#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/index.h"

namespace iclab {

// What is known of a table beforehand.
struct CsvHints {
  std::optional<char> separator{};
  std::optional<Index> header_line{};  // from 1
  // A table that people made, with a title above it or notes below, and a name in its header.
  bool may_have_titles = false;
  std::string column{};
};

struct CsvLayout {
  char separator = ',';
  Index header_offset = 0;
  Index skipped_rows = 0;  // above the header
};

// The separator (tab, semicolon, comma or bar) is Excel's `sep=`, or else the one that cuts the
// first rows as it cuts the header. That is the first row; among titles, the fullest that has the
// name.
CsvLayout find_csv_layout(std::string_view text, const CsvHints& hints);

}  // namespace iclab

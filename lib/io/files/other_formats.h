#pragma once

#include <string_view>
#include <utility>

#include "core/error.h"

namespace iclab {

// Names a spreadsheet or an archive that is given in place of text.
inline void refuse_other_formats(std::string_view start) {
  for (const auto& [magic, what] :
       {std::pair{"PK\3\4", "an .xlsx or .ods workbook, or a zip archive"},
        {"\xD0\xCF\x11\xE0", "an .xls workbook"},
        {"\x1F\x8B", "compressed with gzip"},
        {"PAR1\x15", "a Parquet file"}}) {
    if (start.starts_with(magic)) throw UsageError("is {}; save or unpack it as plain text", what);
  }
}

}  // namespace iclab

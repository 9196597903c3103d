#pragma once

#include <string>
#include <string_view>

namespace iclab {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// iconv's name for the encoding that a UTF-16 or UTF-32 byte-order mark at the start of these bytes
// announces, and the bytes in one of its units. Without such a mark the name is null.
struct WideEncoding {
  const char* name = nullptr;
  int unit = 1;
  bool is_big_endian = false;
};
WideEncoding marked_encoding(std::string_view start);

bool is_ascii(std::string_view text);
std::string_view without_byte_order_mark(std::string_view utf8);

// Text as UTF-8 without a byte-order mark. Unless it is named or marked, the encoding is UTF-8, or
// where the bytes are not valid as that, Windows-1252, which holds the letters of Latin-1.
std::string to_utf8(std::string bytes, const char* encoding = nullptr);

// The same for a whole file, which may also be unmarked UTF-16. Spreadsheets and archives are
// refused by name.
std::string file_as_utf8(std::string bytes);

}  // namespace iclab

#include "io/files/text_encoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <clocale>
#include <cstring>
#include <cwctype>
#include <memory>

#include "core/error.h"
#include "core/text.h"
#include "io/files/input_file.h"

namespace iclab {
namespace {

using namespace std::string_view_literals;

// Appends to `result` unless that is null. False if the bytes are not valid in `from`.
bool recode(std::string_view bytes, const char* from, const char* to, std::string* result) {
  iconv_t opened = iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    throw RunError("this system cannot convert {} text; save the file as UTF-8", from);
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  char* next = const_cast<char*>(bytes.data());  // which iconv only reads
  std::array<char, 4096> piece{};
  for (std::size_t left = bytes.size(); left > 0;) {
    char* end = piece.data();
    std::size_t room = piece.size();
    if (iconv(opened, &next, &left, &end, &room) == std::size_t(-1) && errno != E2BIG) return false;
    if (result != nullptr) result->append(piece.data(), end);
  }
  return true;
}

std::string in_lower_case(std::string_view text) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::string wide;
  std::string lower;
  if (is_ascii(text) || unicode == nullptr || !recode(text, "UTF-8", "WCHAR_T", &wide)) {
    for (const char c : text) lower += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return lower;
  }
  for (std::size_t i = 0; i < wide.size(); i += sizeof(wint_t)) {
    wint_t letter = 0;
    std::memcpy(&letter, &wide[i], sizeof letter);
    letter = letter == 0xA0 ? ' ' : towlower_l(letter, unicode);  // a no-break space
    std::memcpy(&wide[i], &letter, sizeof letter);
  }
  recode(wide, "WCHAR_T", "UTF-8", &lower);
  return lower;
}

}  // namespace

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

std::string_view without_byte_order_mark(std::string_view utf8) {
  return utf8.substr(utf8.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

WideEncoding marked_encoding(std::string_view start) {
  if (start.starts_with("\xFF\xFE\0\0"sv)) return {"UTF-32LE", 4};
  if (start.starts_with("\0\0\xFE\xFF"sv)) return {"UTF-32BE", 4, true};
  if (start.starts_with("\xFF\xFE")) return {"UTF-16LE", 2};
  return start.starts_with("\xFE\xFF") ? WideEncoding{"UTF-16BE", 2, true} : WideEncoding{};
}

std::string to_utf8(std::string bytes, const char* encoding) {
  if (encoding == nullptr) encoding = marked_encoding(bytes).name;
  if (encoding != nullptr || !(is_ascii(bytes) || recode(bytes, "UTF-8", "UTF-8", nullptr))) {
    std::string text;
    text.reserve(3 * bytes.size());  // the most; pages that stay untouched cost nothing
    if (!recode(bytes, encoding != nullptr ? encoding : "CP1252", "UTF-8", &text)) {
      throw UsageError("is not valid {} text; was it cut? Save it as UTF-8",
                       encoding != nullptr ? encoding : "UTF-8 or Latin-1");
    }
    bytes = std::move(text);
  }
  if (bytes.starts_with(kByteOrderMark)) bytes.erase(0, kByteOrderMark.size());
  return bytes;
}

std::string file_as_utf8(std::string bytes) {
  for (const auto& [magic, what] :
       {std::pair{"PK\3\4", "an .xlsx or .ods workbook, or a zip archive"},
        {"\xD0\xCF\x11\xE0", "an .xls workbook"},
        {"\x1F\x8B", "compressed with gzip"},
        {"PAR1\x15", "a Parquet file"}}) {
    if (bytes.starts_with(magic)) throw UsageError("is {}; save or unpack it as plain text", what);
  }
  // The first character is nearly always ASCII, so in UTF-16 one of its bytes is zero.
  const bool is_unmarked_utf16 = marked_encoding(bytes).name == nullptr && bytes.size() > 1 &&
                                 (bytes[0] == 0) != (bytes[1] == 0);
  if (!is_unmarked_utf16) return to_utf8(std::move(bytes));
  const char* encoding = bytes[0] == 0 ? "UTF-16BE" : "UTF-16LE";
  return to_utf8(std::move(bytes), encoding);
}

std::string folded_name(std::string_view name) {
  std::string folded;
  for (const char c : in_lower_case(name)) {
    const bool is_gap = std::string_view(" \t\r\n_-").find(c) != std::string_view::npos;
    if (!is_gap || !folded.ends_with(' ')) folded += is_gap ? ' ' : c;
  }
  return std::string(trim(folded));
}

}  // namespace iclab

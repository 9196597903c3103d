#include "io/files/text_encoding.h"

#include <iconv.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "core/error.h"
#include "io/files/other_formats.h"

namespace iclab {
namespace {

// Nothing if the bytes are not valid in that encoding.
std::optional<std::string> converted(std::string& bytes, const char* encoding) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", encoding),
                                                          iconv_close);
  std::size_t left = bytes.size();
  std::size_t room = 3 * left;  // the most that any of the encodings can need
  const auto text = std::make_unique_for_overwrite<char[]>(room);
  char* next = bytes.data();
  char* end = text.get();
  if (iconv(converter.get(), &next, &left, &end, &room) == std::size_t(-1)) return std::nullopt;
  return std::string(text.get(), end);
}

}  // namespace

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

std::string_view without_byte_order_mark(std::string_view utf8) {
  return utf8.substr(utf8.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

WideEncoding marked_encoding(std::string_view start) {
  using namespace std::string_view_literals;
  if (start.starts_with("\xFF\xFE\0\0"sv)) return {"UTF-32LE", 4};
  if (start.starts_with("\0\0\xFE\xFF"sv)) return {"UTF-32BE", 4, true};
  if (start.starts_with("\xFF\xFE")) return {"UTF-16LE", 2};
  return start.starts_with("\xFE\xFF") ? WideEncoding{"UTF-16BE", 2, true} : WideEncoding{};
}

std::string to_utf8(std::string bytes, const char* encoding) {
  if (encoding == nullptr) encoding = marked_encoding(bytes).name;
  if (encoding == nullptr && is_ascii(bytes)) return bytes;
  auto text = converted(bytes, encoding != nullptr ? encoding : "UTF-8");
  if (!text && encoding == nullptr) text = converted(bytes, "CP1252");
  if (!text) {
    throw UsageError("is not valid {} text; was it cut? Save it as UTF-8",
                     encoding != nullptr ? encoding : "UTF-8 or Latin-1");
  }
  return std::move(text->erase(0, text->size() - without_byte_order_mark(*text).size()));
}

std::string file_as_utf8(std::string bytes) {
  refuse_other_formats(bytes);
  // The first character is nearly always ASCII, so in UTF-16 one of its bytes is zero.
  const bool is_unmarked_utf16 = marked_encoding(bytes).name == nullptr && bytes.size() > 1 &&
                                 (bytes[0] == 0) != (bytes[1] == 0);
  const char* utf16 = bytes[0] == 0 ? "UTF-16BE" : "UTF-16LE";
  return to_utf8(std::move(bytes), is_unmarked_utf16 ? utf16 : nullptr);
}

}  // namespace iclab

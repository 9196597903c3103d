#include "plot/markup.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "core/text.h"

namespace iclab::plot {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

// The length of the first character if XML allows it, and otherwise 0.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  std::uint32_t code = lead & (0x7FU >> length);
  for (const unsigned char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3FU);
  }
  constexpr std::uint32_t kLeast[] = {0, 0, 0xA0, 0x800, 0x10000};  // no C1 controls either
  const bool is_reserved = (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF;
  return code < kLeast[length] || code > 0x10FFFF || is_reserved ? 0 : length;
}

std::string_view take_character(std::string_view& text) {
  const std::size_t length = character_length(text);
  const std::string_view character = length == 0 ? kReplacement : text.substr(0, length);
  text.remove_prefix(std::max<std::size_t>(length, 1));
  return character;
}

double width_in_ems(std::string_view character) {
  const auto is_one_of = [&](std::string_view set) { return set.find(character) != set.npos; };
  if (character.size() > 1) return character.front() >= '\xE3' ? 1 : 0.7;  // CJK is square
  if (is_one_of(" .,:;'|!ijl()[]ftrI-")) return 0.36;
  if (is_one_of("mwMW@%")) return 0.95;
  return character >= "A" && character <= "Z" ? 0.72 : 0.6;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view character = take_character(text);
    const auto lead = static_cast<unsigned char>(character.front());
    switch (lead) {
      case '&':
        result += "&amp;";
        break;
      case '<':
        result += "&lt;";
        break;
      case '>':
        result += "&gt;";
        break;
      case '"':
        result += "&quot;";
        break;
      case '\'':
        result += "&#39;";
        break;
      default:
        result += (lead < ' ' && lead != '\n') || lead == 0x7F ? " " : character;
    }
  }
  return result;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view three = bytes.substr(at, 3);
    std::uint32_t bits = 0;
    for (const unsigned char byte : three) bits = bits << 8 | byte;
    bits <<= 8 * (3 - three.size());
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= three.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

double text_width(std::string_view text, double size) {
  double ems = 0;
  while (!text.empty()) ems += width_in_ems(take_character(text));
  return ems * size;
}

std::string shortened(std::string_view text, double size, double width) {
  const double whole = text_width(text, size);
  if (whole <= width) return std::string(text);
  const double half = (width - size) / 2;
  std::string head;
  std::string tail;
  for (double used = 0; !text.empty();) {
    const std::string_view character = take_character(text);
    if (whole - used <= half) tail += character;
    used += width_in_ems(character) * size;
    if (used <= half) head += character;
  }
  return head + "\u2026" + tail;
}

std::vector<std::string> wrapped(std::string_view text, double size, double width) {
  std::vector<std::string> lines;
  if (text.empty()) return lines;
  for (const auto& whole_word : split(text, ' ')) {
    const std::string word = shortened(whole_word, size, width);
    if (!lines.empty() && text_width(lines.back() + ' ' + word, size) <= width) {
      lines.back() += ' ' + word;
    } else {
      lines.push_back(word);
    }
  }
  return lines;
}

std::string number_text(double number, int digits) {
  if (number == 0) return "0";
  std::string text = fmt::format("{:.{}g}", number, digits);
  if (const auto e = text.find('e'); e != text.npos) {
    const int exponent = std::stoi(text.substr(e + 1));
    text = exponent > 0 && exponent < 6 ? fmt::format("{:.0f}", std::stod(text))
                                        : fmt::format("{}e{}", text.substr(0, e), exponent);
  }
  return join(split(text, '-'), "\u2212");
}

}  // namespace iclab::plot

#include "plot/drawing/markup.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/text.h"

namespace iclab::plot {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

// The length of the first character if XML allows it, and otherwise 0.
std::size_t character_length(std::string_view text) {
  utf8proc_int32_t code = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       std::ssize(text), &code);
  const bool is_c1_control = code >= 0x80 && code < 0xA0;
  return length < 0 || is_c1_control || code == 0xFFFE || code == 0xFFFF ? 0 : length;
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
  const auto add = [&](const std::string& piece) {
    if (!lines.empty() && text_width(lines.back() + ' ' + piece, size) <= width) {
      lines.back() += ' ' + piece;
    } else {
      lines.push_back(piece);
    }
  };
  // A clause such as "layer = 0," stays on one line if it can.
  std::vector<std::string> clause;
  const auto words = split(text, ' ');
  for (const auto& word : words) {
    clause.push_back(shortened(word, size, width));
    if (!word.ends_with(',') && &word != &words.back()) continue;
    if (text_width(join(clause, " "), size) <= width) clause = {join(clause, " ")};
    std::ranges::for_each(std::exchange(clause, {}), add);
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

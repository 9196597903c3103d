#include "core/text.h"

#include <fnmatch.h>

#include <array>
#include <charconv>
#include <cmath>

#include "core/error.h"

namespace iclab {
namespace {

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return number;
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (;;) {
    const auto end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const auto& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const auto begin = text.find_first_not_of(kBlank);
  if (begin == std::string_view::npos) return {};
  return text.substr(begin, text.find_last_not_of(kBlank) - begin + 1);
}

std::string one_line(std::string_view text) {
  std::string line(text);
  for (char& c : line) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') c = ' ';
  }
  return line;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  if (text.size() <= kLongest) return fmt::format("'{}'", one_line(text));
  std::size_t end = kLongest;
  while (end > kLongest - 3 && (text[end] & 0xC0) == 0x80) --end;  // inside a UTF-8 character
  return fmt::format("'{}...'", one_line(text.substr(0, end)));
}

std::optional<Index> parse_integer(std::string_view text) { return parse_whole<Index>(text); }

std::optional<double> parse_number(std::string_view text) {
  const auto number = parse_whole<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string shortest_text(double number) {
  if (number == 0 && std::signbit(number)) return "-0.0";  // JSON readers take "-0" as an integer
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number).ptr};
}

std::string bytes_text(double bytes) {
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (bytes < 1024) return fmt::format("{:.4g} {}", bytes, unit);
    bytes /= 1024;
  }
  return fmt::format("{:.4g} TiB", bytes);
}

std::string bytes_text(double bytes, double limit) {
  const std::string rounded = bytes_text(bytes);
  return rounded == bytes_text(limit) ? fmt::format("{:.0f} bytes", bytes) : rounded;
}

bool matches_glob(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_EXTMATCH) == 0;  // with bash's !(a|b)
}

void fail_unknown(std::string_view what, std::string_view name,
                  const std::vector<std::string>& valid) {
  constexpr std::size_t kMostNamed = 200;
  std::vector<std::string> named = valid;
  if (named.size() > kMostNamed) {
    named.resize(kMostNamed);
    named.push_back(fmt::format("and {} more", valid.size() - kMostNamed));
  }
  throw UsageError("unknown {} {}; valid: {}", what, excerpt(name),
                   named.empty() ? "none" : join(named));
}

}  // namespace iclab

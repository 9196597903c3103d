#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.h"

namespace iclab {

using Names = std::vector<std::string>;

std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::string_view trim(std::string_view text);

// Control characters become spaces, so that users' text cannot break a line or drive a terminal.
std::string one_line(std::string_view text);
// 'text', shortened to what fits in a message.
std::string excerpt(std::string_view text);

// The whole text as a decimal integer, or as a finite decimal number.
std::optional<Index> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);
// The shortest text that reads back as the same double.
std::string shortest_text(double number);
std::string bytes_text(double bytes);
// For a size that is named beside a limit: in bytes, if both would round to the same text.
std::string bytes_text(double bytes, double limit);

bool matches_glob(const std::string& pattern, const std::string& name);

// Throws "unknown WHAT 'name'; valid: ...".
[[noreturn]] void fail_unknown(std::string_view what, std::string_view name,
                               const std::vector<std::string>& valid);

// The `name` of every entry of a table, and the entry with a given one.
template <class Table>
std::vector<std::string> names_in(const Table& table) {
  std::vector<std::string> names;
  names.reserve(std::size(table));
  for (const auto& entry : table) names.emplace_back(entry.name);
  return names;
}

template <class Table>
const auto& find_named(const Table& table, std::string_view what, std::string_view name) {
  for (const auto& entry : table) {
    if (entry.name == name) return entry;
  }
  fail_unknown(what, name, names_in(table));
}

}  // namespace iclab

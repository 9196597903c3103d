#include "plot/filter.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "io/csv/csv_cells.h"

namespace iclab::plot {
namespace {

// Numbers by size, and then any text.
std::vector<std::string> in_order(const std::set<std::string>& values) {
  std::vector<std::string> list(values.begin(), values.end());
  std::ranges::sort(list, {}, [](const std::string& text) {
    return std::pair(parse_number(text).value_or(HUGE_VAL), text);
  });
  return list;
}

}  // namespace

Filter::Filter(const std::vector<std::string>& conditions) {
  for (const auto& text : conditions) {
    const auto equals = text.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw UsageError("--where: {} is not KEY=VALUE", excerpt(text));
    auto& wanted = conditions_[text.substr(0, equals)].wanted;
    wanted.emplace_back(text.substr(equals + 1));
    wanted.push_back(typed_word(text.substr(equals + 1)));  // so that 0.10 matches 0.1
  }
}

bool Filter::accepts(const Value& flat_row) {
  constexpr std::size_t kMostListed = 24;
  if (!conditions_.empty()) {
    for (const auto& member : flat_row.as_object()) columns_.insert(member.first);
  }
  bool accepted = true;
  for (auto& [key, condition] : conditions_) {
    const Value& value = flat_row.get(key);
    const bool matches = std::ranges::any_of(condition.wanted, [&](const Value& wanted) {
      return value == wanted || (value.is_null() ? wanted == "" : wanted == value.text());
    });
    if (!value.is_null() && condition.seen.size() < kMostListed)
      condition.seen.insert(value.text());
    condition.has_matched = condition.has_matched || matches;
    accepted = accepted && matches;
  }
  has_accepted_ = has_accepted_ || accepted;
  return accepted;
}

void Filter::require_match() const {
  for (const auto& [key, condition] : conditions_) {
    if (!columns_.contains(key))
      fail_unknown("column for --where", key, {columns_.begin(), columns_.end()});
    if (!condition.has_matched) {
      throw UsageError("--where: no row has {} {}; there are: {}", key,
                       excerpt(condition.wanted.front().text()), join(in_order(condition.seen)));
    }
  }
  if (!has_accepted_) throw UsageError("--where: no row matches all the conditions at once");
}

}  // namespace iclab::plot

#include "sweep/survey.h"

#include <algorithm>
#include <cmath>
#include <regex>

#include "analysis/rows/row_summary.h"
#include "core/error.h"
#include "io/records/flat_row.h"
#include "io/records/json.h"

namespace iclab::sweep {
namespace {

bool is_among(const std::string& name, const Names& names) {
  return std::ranges::count(names, name) > 0;
}

// A value that looks like a number is one, unless that would lose a leading zero or a last digit.
Value typed(const std::string& value) {
  static const std::regex number(
      R"(-?(?!0[0-9]|[0-9]{16})([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,2})?)");
  if (!std::regex_match(value, number)) return value;
  if (const auto integer = parse_integer(value)) return *integer;
  return parse_number(value).value();
}

// "1.1 and 1.10", or nothing if no two of the words are one number.
std::string equal_as_numbers(const std::set<std::string>& words) {
  std::map<double, std::string> spellings;
  for (const std::string& word : words) {
    const Value value = typed(word);
    if (!value.is_number()) continue;
    const auto [known, is_new] = spellings.try_emplace(value.as_number(), word);
    if (!is_new) return known->second + " and " + word;
  }
  return "";
}

// The columns in which the flat rows differ, but for measurements and seeds. Those of one object,
// such as `model`, stay together.
Names varying_columns(const std::vector<Value>& rows) {
  Names measured{"se", "count", "verdict", "seed", "model.seed", "task.seed"};
  Value::Object header;
  for (const Value& row : rows) {
    add_columns_of(row, header);
    if (!is_among(averaged_field(row), measured)) measured.push_back(averaged_field(row));
  }
  const auto owner_of = [](const std::string& name) { return name.substr(0, name.find('.')); };
  std::map<std::string, std::size_t> places;
  Names columns;
  for (const auto& member : header) {
    const std::string& name = member.first;
    places.try_emplace(owner_of(name), places.size());
    const auto differs = [&](const Value& row) { return row.get(name) != rows[0].get(name); };
    if (!is_among(name, measured) && std::ranges::any_of(rows, differs)) columns.push_back(name);
  }
  std::ranges::stable_sort(columns, {},
                           [&](const std::string& name) { return places.at(owner_of(name)); });
  return columns;
}

// The fewest of the columns that tell the rows apart as well as all of them do. The others may be
// measurements, which differ between seeds. Columns with fractions are dropped first, and known
// coordinates last.
Names telling_columns(const std::vector<Value>& rows, Names columns) {
  std::vector<Value::Array> identities;
  std::ranges::transform(rows, std::back_inserter(identities), identity_of);
  const auto distinct_rows = [&](const Names& names) {
    std::set<std::string> keys;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      Value::Array key = identities[i];
      for (const std::string& name : names) key.push_back(rows[i].get(name));
      keys.insert(to_json(key, KeyOrder::sorted));
    }
    return keys.size();
  };
  const auto worth = [&](const std::string& name) {
    const bool has_fractions = std::ranges::any_of(rows, [&](const Value& row) {
      return row.get(name).is_number() &&
             std::trunc(row.get(name).as_number()) != row.get(name).as_number();
    });
    return std::pair(
        is_among(name, {"step", "examples", "layer", "head", "hook", "position", "model.name"}),
        !has_fractions);
  };
  Names suspects(columns.rbegin(), columns.rend());
  std::ranges::stable_sort(suspects, {}, worth);
  const std::size_t all = distinct_rows(columns);
  for (const std::string& name : suspects) {
    Names fewer = columns;
    std::erase(fewer, name);
    if (distinct_rows(fewer) == all) columns = fewer;
  }
  return columns;
}

}  // namespace

std::optional<Value> averageable(Value row) {
  if (!row.get(averaged_field(row)).is_number()) return std::nullopt;
  row.as_object().erase_if([](const Value::Member& member) { return member.second.is_array(); });
  return row;
}

Survey::Survey(Names axes, const std::vector<Run>& runs) : axes_(std::move(axes)) {
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    std::set<std::string> words;
    for (const Run& run : runs) words.insert(run.values.at(i));
    if (const auto pair = equal_as_numbers(words); !pair.empty()) kept_as_text_[axes_[i]] = pair;
  }
  const Names summary_fields{"kind",  "value",  "se",    "min", "max",
                             "count", "failed", "error", "log", "sweep"};
  std::ranges::copy_if(axes_, std::back_inserter(displaced_),
                       [&](const std::string& axis) { return is_among(axis, summary_fields); });
}

Value Survey::point_of(const Run& run) const {
  Value point = Value::object();
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const std::string& word = run.values.at(i);
    point.set(axes_[i], kept_as_text_.contains(axes_[i]) ? Value(word) : typed(word));
  }
  return point;
}

void Survey::add(const Run& run, const std::vector<Value>& rows) {
  const Value point = point_of(run);
  for (const std::string& axis : axes_) {
    const auto clashes = [&](const Value& row) {
      const Value* own = row.as_object().find(axis);
      return own != nullptr && *own != point.get(axis);
    };
    if (!is_among(axis, displaced_) && std::ranges::any_of(rows, clashes))
      displaced_.push_back(axis);
  }
  std::vector<Value> valued;
  for (const Value& row : rows) {
    if (const auto kept = averageable(row)) valued.push_back(flattened(*kept));
  }
  valued_ += std::ssize(valued);
  valueless_ += std::ssize(rows) - std::ssize(valued);
  const Names varying = varying_columns(valued);
  if (!shapes_.emplace(varying, valued.size()).second) return;
  for (const std::string& name : telling_columns(valued, varying)) telling_columns_.insert(name);
}

Value Survey::tags_of(const Run& run) const {
  Value tags = point_of(run);
  Value apart = Value::object();
  for (const std::string& axis : displaced_) apart.set(axis, tags.take(axis));
  return displaced_.empty() ? tags : tags.set("sweep", apart);
}

Names Survey::cell_columns() const {
  Names columns;
  for (const std::string& axis : axes_) {
    if (axis != "seed") columns.push_back(is_among(axis, displaced_) ? "sweep." + axis : axis);
  }
  return columns;
}

Names Survey::group_columns() const {
  if (valued_ == 0) return {};
  Names columns = cell_columns();
  columns.insert(columns.end(), telling_columns_.begin(), telling_columns_.end());
  columns.emplace_back("kind");
  return columns;
}

Names Survey::notes() const {
  Names notes;
  for (const auto& [axis, pair] : kept_as_text_)
    notes.push_back(fmt::format("{} would be one number, so the values of `{}` are tagged as text",
                                pair, axis));
  for (const std::string& axis : displaced_)
    notes.push_back(fmt::format(
        "`{0}` is a field of the rows themselves, so the axis is tagged as sweep.{0}", axis));
  if (valueless_ > 0)
    notes.push_back(
        fmt::format("{} rows have no numeric `value` and are left out of the summary", valueless_));
  return notes;
}

}  // namespace iclab::sweep

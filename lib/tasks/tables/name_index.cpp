#include "tasks/tables/name_index.h"

#include <algorithm>

#include "io/folded_name.h"

namespace iclab {
namespace {

std::string loose_form(const std::string& name) {
  const auto number = parse_number(name);
  return number ? shortest_text(*number) : folded_name(name);
}

}  // namespace

NameIndex::NameIndex(const Names& names) {
  for (Index i = 0; i < std::ssize(names); ++i) {
    exact_.emplace(names[i], i);
    const auto [entry, is_new] = loose_.emplace(loose_form(names[i]), i);
    if (!is_new) entry->second.reset();
  }
}

std::optional<Index> NameIndex::find(const std::string& name) const {
  if (const auto exact = exact_.find(name); exact != exact_.end()) return exact->second;
  const auto loose = loose_.find(loose_form(name));
  return loose != loose_.end() ? loose->second : std::nullopt;
}

Names NameIndex::lacks(const Names& names) const {
  Names lacking;
  std::ranges::copy_if(names, std::back_inserter(lacking), [&](auto& name) { return !find(name); });
  return lacking;
}

Names names_from(const Value& stored) {
  Names names;
  if (stored.is_null()) return names;
  for (const Value& name : stored.as_array()) names.push_back(name.as_string());
  return names;
}

}  // namespace iclab

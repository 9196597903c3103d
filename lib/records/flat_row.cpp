#include "records/flat_row.h"

#include <unordered_set>

namespace iclab {
namespace {

// An object whose members are found by `names`, where Value::set would search them all.
struct HashedObject {
  Columns names;
  Value::Object members;

  Value& operator[](const std::string& name) {
    const std::size_t place = names.place_of(name);
    if (place == members.size()) members.emplace_back(name, Value());
    return members[place].second;
  }
};

void flatten_into(HashedObject& flat, const Value& object, const std::string& prefix) {
  for (const auto& [key, value] : object.as_object()) {
    if (value.is_object()) {
      flatten_into(flat, value, prefix + key + ".");
    } else {
      flat[prefix + key] = value;
    }
  }
}

}  // namespace

Value flattened(const Value& row) {
  HashedObject flat;
  flatten_into(flat, row, "");
  return std::move(flat.members);
}

Value unflattened(const Value& flat) {
  std::unordered_set<std::string_view> taken;
  for (const auto& [name, value] : flat.as_object()) {
    if (!value.is_null()) taken.insert(name);
  }
  HashedObject row;
  for (const auto& [name, value] : flat.as_object()) {
    const auto dot = name.find('.');
    const std::string owner = name.substr(0, dot);
    if (dot == std::string::npos || taken.contains(owner)) {
      row[name] = value;
    } else {
      row[owner].as_object().emplace_back(name.substr(dot + 1), value);
    }
  }
  return std::move(row.members);
}

std::size_t Columns::place_of(const std::string& name) {
  const auto [entry, is_new] = places_.try_emplace(name, names_.size());
  if (is_new) names_.push_back(name);
  return entry->second;
}

void Columns::add_names_of(const Value& flat) {
  for (const auto& member : flat.as_object()) place_of(member.first);
}

}  // namespace iclab

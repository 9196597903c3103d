#include "io/records/flat_row.h"

namespace iclab {
namespace {

void flatten_into(Value& flat, const Value& object, const std::string& prefix) {
  for (const auto& [key, value] : object.as_object()) {
    if (value.is_object()) {
      flatten_into(flat, value, prefix + key + ".");
    } else {
      flat.set(prefix + key, value);
    }
  }
}

}  // namespace

Value flattened(const Value& row) {
  Value flat = Value::object();
  flatten_into(flat, row, "");
  return flat;
}

Value unflattened(const Value& flat) {
  Value::Object row;
  for (const auto& [name, value] : flat.as_object()) {
    const auto dot = name.find('.');
    const std::string owner = name.substr(0, dot);
    if (dot == std::string::npos || flat.has(owner)) {
      row[name] = value;
    } else {
      row[owner].set(name.substr(dot + 1), value);
    }
  }
  return row;
}

void add_columns_of(const Value& flat, Value::Object& header) {
  for (const auto& member : flat.as_object()) header[member.first] = member.first;
}

}  // namespace iclab

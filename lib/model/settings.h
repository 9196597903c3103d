#pragma once

#include <optional>

#include "core/value.h"

namespace iclab {

// Values by name, where no struct can list the names: the options of whichever tool or task made a
// model, and users' tags.
class Settings {
 public:
  Settings() = default;
  // From an object, or from null for none.
  Settings(const Value& named) : values_(named.as_object()) {}
  operator const Value&() const { return values_; }
  bool operator==(const Settings&) const = default;

  bool empty() const { return values_.as_object().empty(); }
  bool has(std::string_view name) const { return values_.has(name); }
  const Value& get(std::string_view name) const { return values_.get(name); }
  std::optional<Index> integer(std::string_view name) const {
    return get(name).is_number() ? std::optional(get(name).as_integer()) : std::nullopt;
  }
  std::optional<double> number(std::string_view name) const {
    return get(name).is_number() ? std::optional(get(name).as_number()) : std::nullopt;
  }

  Settings& set(std::string_view name, Value value) {
    values_.set(name, std::move(value));
    return *this;
  }
  // `merge` overwrites, and `fill` adds only the names that are missing.
  Settings& merge(const Value& other) {
    values_.merge(other);
    return *this;
  }
  void fill(const Value& other) { values_.fill(other); }
  void erase(std::string_view name) { values_.take(name); }

 private:
  Value values_ = Value::object();
};

}  // namespace iclab

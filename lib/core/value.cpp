#include "core/value.h"

#include <cmath>

#include "core/error.h"
#include "core/text.h"

namespace iclab {

Value::Value() = default;
Value::Value(bool flag) : data_(flag) {}
Value::Value(int integer) : data_(Index{integer}) {}
Value::Value(Index integer) : data_(integer) {}
Value::Value(double number) : data_(number) {}
Value::Value(const char* text) : data_(std::string(text)) {}
Value::Value(std::string_view text) : data_(std::string(text)) {}
Value::Value(std::string text) : data_(std::move(text)) {}
Value::Value(Array items) : data_(std::move(items)) {}
Value::Value(Object members) : data_(std::move(members)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value Value::object(std::initializer_list<Member> members) {
  Object object;
  for (const auto& [key, value] : members) object[key] = value;
  return object;
}

template <class T>
const T& Value::expect(std::string_view expected) const {
  if (const T* held = std::get_if<T>(&data_)) return *held;
  throw UsageError("expected {}, found {}", expected, is_null() ? "null" : excerpt(text()));
}

bool Value::as_bool() const { return expect<bool>("true or false"); }

Index Value::as_integer() const {
  const double* number = std::get_if<double>(&data_);
  if (number != nullptr && std::trunc(*number) == *number && std::abs(*number) <= kMaxCount) {
    return static_cast<Index>(*number);
  }
  return expect<Index>("an integer");
}

double Value::as_number() const {
  return is_integer() ? static_cast<double>(std::get<Index>(data_)) : expect<double>("a number");
}

const std::string& Value::as_string() const { return expect<std::string>("a string"); }
const Value::Array& Value::as_array() const { return expect<Array>("an array"); }

const Value::Object& Value::as_object() const {
  static const Object empty;
  return is_null() ? empty : expect<Object>("an object");
}

Value::Array& Value::as_array() {
  if (is_null()) data_ = Array{};
  expect<Array>("an array");
  return std::get<Array>(data_);
}

Value::Object& Value::as_object() {
  if (is_null()) data_ = Object{};
  expect<Object>("an object");
  return std::get<Object>(data_);
}

const Value& Value::get(std::string_view key) const {
  static const Value null;
  const Value* found = as_object().find(key);
  return found == nullptr ? null : *found;
}

const Value& Value::at(std::string_view key) const {
  if (!has(key)) throw UsageError("the field '{}' is missing", key);
  return get(key);
}

Value& Value::set(std::string_view key, Value value) {
  as_object()[key] = std::move(value);
  return *this;
}

Value& Value::merge(const Value& other) {
  for (const auto& [key, value] : other.as_object()) set(key, value);
  return *this;
}

Value& Value::fill(const Value& other) {
  for (const auto& [key, value] : other.as_object()) {
    if (!has(key)) set(key, value);
  }
  return *this;
}

Value Value::take(std::string_view key) {
  if (std::as_const(*this).as_object().find(key) == nullptr) return {};
  Value value = std::move(as_object()[key]);
  as_object().erase_if([name = std::string(key)](const Member& m) { return m.first == name; });
  return value;
}

bool Value::operator==(const Value& other) const {
  if (is_number() && other.is_number() && is_integer() != other.is_integer()) {
    return as_number() == other.as_number();
  }
  return data_ == other.data_;
}

std::string Value::text() const {
  if (is_bool()) return as_bool() ? "true" : "false";
  if (is_integer()) return std::to_string(as_integer());
  if (is_number()) return shortest_text(as_number());
  if (is_string()) return as_string();
  std::vector<std::string> parts;
  if (is_array()) {
    for (const auto& item : as_array()) parts.push_back(item.text());
    return join(parts, ",");
  }
  for (const auto& [key, value] : as_object()) parts.push_back(key + "=" + value.text());
  return join(parts, " ");
}

void set_measurement(Value& row, std::string_view key, double value) {
  if (std::isfinite(value)) {
    row.set(key, value);
  } else {
    row.set("error", fmt::format("{} is {}", key, std::isnan(value) ? "not a number" : "infinite"));
  }
}

}  // namespace iclab

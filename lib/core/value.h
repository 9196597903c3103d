#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/index.h"

namespace iclab {

// The data model of a record's fields: JSON's, with ordered keys. It keeps the JSON library out of
// every header. The as_ functions throw a UsageError on another type.
class Value {
 public:
  using Array = std::vector<Value>;
  using Member = std::pair<std::string, Value>;

  // Members in the order in which their keys first came. A row may have a million, so a key is
  // found in constant time.
  class Object {
   public:
    Object();
    Object(const Object& other);
    Object(Object&& other) noexcept;
    Object& operator=(const Object& other);
    Object& operator=(Object&& other) noexcept;
    ~Object();

    const Member* begin() const { return members_.data(); }
    const Member* end() const { return begin() + size(); }
    std::size_t size() const { return members_.size(); }
    bool empty() const { return members_.empty(); }

    const Value* find(std::string_view key) const;
    Value& operator[](std::string_view key);  // a new key goes last, with null
    void erase_if(const std::function<bool(const Member&)>& is_unwanted);
    bool operator==(const Object& other) const;

   private:
    struct Places;
    std::size_t place_of(std::string_view key) const;  // size() for a missing key
    void index_new_members();

    std::vector<Member> members_;
    std::unique_ptr<Places> places_;  // only of a large object
  };

  Value();
  Value(bool flag);
  Value(int integer);
  Value(Index integer);
  Value(double number);
  Value(const char* text);
  Value(std::string_view text);
  Value(std::string text);
  Value(Array items);
  Value(Object members);
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  static Value object(std::initializer_list<Member> members = {});
  template <class Items>
  static Value array_of(const Items& items) {
    return Array(items.begin(), items.end());
  }

  bool is_null() const { return data_.index() == 0; }
  bool is_bool() const { return std::holds_alternative<bool>(data_); }
  bool is_integer() const { return std::holds_alternative<Index>(data_); }
  bool is_number() const { return is_integer() || std::holds_alternative<double>(data_); }
  bool is_string() const { return std::holds_alternative<std::string>(data_); }
  bool is_array() const { return std::holds_alternative<Array>(data_); }
  bool is_object() const { return std::holds_alternative<Object>(data_); }

  bool as_bool() const;
  Index as_integer() const;  // also from a whole double such as 3.0
  double as_number() const;
  const std::string& as_string() const;
  const Array& as_array() const;
  const Object& as_object() const;
  Array& as_array();
  Object& as_object();

  // Members of an object. Null counts as an empty object, and `get` gives null for a missing key.
  bool has(std::string_view key) const { return !get(key).is_null(); }
  const Value& get(std::string_view key) const;
  const Value& at(std::string_view key) const;
  Value& set(std::string_view key, Value value);  // returns *this
  Value& merge(const Value& other);
  Value& fill(const Value& other);   // like merge, but only the keys that are missing
  Value take(std::string_view key);  // removes the member

  // Key order is ignored, and 1 equals 1.0.
  bool operator==(const Value& other) const;

  // For messages and table cells: strings bare, arrays with commas, objects as key=value.
  std::string text() const;

 private:
  template <class T>
  const T& expect(std::string_view expected) const;

  std::variant<std::monostate, bool, Index, double, std::string, Array, Object> data_;
};

// A row never holds a non-finite number: it has `error` in place of such a value.
void set_measurement(Value& row, std::string_view key, double value);

}  // namespace iclab

#include "core/value.h"

#include "support/helpers.h"

namespace iclab::test {
namespace {

Value squares_below(Index count) {
  Value squares = Value::object();
  for (Index i = 0; i < count; ++i) squares.set(std::to_string(i), i * i);
  return squares;
}

TEST_CASE("objects of every size keep their order, and find their keys after changes") {
  for (const Index count : {3, 64, 65, 66, 1000}) {
    CAPTURE(count);
    const Value original = squares_below(count);
    Value changed = original;
    changed.set("1", "replaced");
    CHECK(changed.take("0") == 0);
    CHECK(changed.take("absent").is_null());
    changed.set("0", "last");

    CHECK(std::ssize(changed.as_object()) == count);
    CHECK(*changed.as_object().begin() == Value::Member("1", "replaced"));
    CHECK(*std::prev(changed.as_object().end()) == Value::Member("0", "last"));
    for (Index i = 2; i < count; ++i) CHECK(changed.get(std::to_string(i)) == i * i);
    CHECK(original.get("1") == 1);
    CHECK(changed != original);
    CHECK(changed.set("0", 0).set("1", 1.0) == original);
  }
}

TEST_CASE("objects with other keys differ, even where a value is null") {
  const Value first = Value::object({{"a", Value()}});
  const Value second = Value::object({{"b", 1}});
  CHECK(first != second);
  CHECK(second != first);
}

}  // namespace
}  // namespace iclab::test

#pragma once

#include "core/text.h"
#include "core/value.h"

namespace iclab {

// What becomes of each field of an object in another project's file. Names are globs.
struct FieldRules {
  Names honoured{};  // the caller reads them
  Names harmless{};  // no value of theirs changes a result of ours
  std::vector<std::pair<std::string, Value::Array>> usual{};  // only these values are supported

  FieldRules operator+(const FieldRules& more) const;
  // Refuses by name a value that is not usual, and any other field unless it is off: null, false or
  // empty.
  void check(const Value& object) const;
};

}  // namespace iclab

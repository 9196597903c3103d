#pragma once

#include <string>
#include <string_view>

#include "core/value.h"

namespace iclab {

// Strict JSON, at most kMaxJsonDepth deep and without repeated keys.
Value parse_json(std::string_view text);

enum class KeyOrder { kept, sorted };
// One line. Each float is the shortest text of its value.
std::string to_json(const Value& value, KeyOrder order = KeyOrder::kept);

}  // namespace iclab

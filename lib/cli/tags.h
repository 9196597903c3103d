#pragma once

#include <string>
#include <vector>

#include "core/value.h"

namespace iclab {

// KEY=VALUE words as an object. The names of rows' own fields are refused.
Value parse_tags(const std::vector<std::string>& words);

}  // namespace iclab

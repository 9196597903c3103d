#pragma once

#include <string>
#include <vector>

#include "core/value.h"

namespace iclab {

// {"model":{"width":64}} becomes {"model.width":64}, and back.
Value flattened(const Value& row);
Value unflattened(const Value& flat);

// Appends those of a flat row's names that are not yet among the columns.
void add_new_columns(std::vector<std::string>& columns, const Value& flat);

}  // namespace iclab

#pragma once

#include "core/value.h"

namespace iclab {

// {"model":{"width":64}} becomes {"model.width":64}, and back.
Value flattened(const Value& row);
Value unflattened(const Value& flat);

// A header is the row that holds each column's name, in the order of first appearance.
void add_columns_of(const Value& flat, Value::Object& header);

}  // namespace iclab

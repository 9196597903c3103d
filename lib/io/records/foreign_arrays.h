#pragma once

#include "io/records/record.h"

// What the names and the metadata mean in arrays that other programs saved.
namespace iclab {

// For a record without a kind. X and Y stand for x and y, and a single number named like a field
// of prompts, such as `queries`, is that field. Does nothing unless the arrays can be prompts.
void adopt_array_names(Record& record);

// Takes a safetensors file's metadata, other than `record`. In prompts, a key that names one of
// their fields is that field, and any other draws a warning. Plain tensors keep all as `metadata`.
void adopt_metadata(Record& record, Value metadata);

}  // namespace iclab

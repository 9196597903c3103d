#pragma once

#include <string_view>

#include "io/files/output_file.h"
#include "io/records/record.h"

// The text encoding: one JSON object per line, tensors as nested arrays. A line holds one prompt,
// without the B axis; in memory it is a block of one.
namespace iclab {

Record parse_ndjson(std::string_view line);
void write_ndjson(OutputFile& output, const Record& record);

// Nested arrays; non-finite numbers become "NaN", "Infinity" and "-Infinity".
Value nested_arrays(const Tensor& tensor);

}  // namespace iclab

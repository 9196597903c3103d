#pragma once

#include "io/files/input_file.h"
#include "io/files/output_file.h"
#include "io/records/record.h"

// The binary encoding: one safetensors file per record, its fields in __metadata__["record"].
namespace iclab {

bool binary_record_follows(InputFile& input);
Record read_binary(InputFile& input);
void write_binary(OutputFile& output, const Record& record);

// Refuses a record of so many bytes if it is over the limit, or over the memory that there is.
void require_record_fits(double bytes);
// Checks a tensor's claimed size against the limits, and reads it.
Tensor read_tensor(InputFile& input, DType dtype, const Shape& shape);

}  // namespace iclab

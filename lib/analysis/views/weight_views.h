#pragma once

#include "io/records/writer.h"
#include "model/model.h"

// What attn-dump makes of the weights whose names match. One with an axis for heads is a matrix for
// each head, and a vector is one row.
namespace iclab {

void write_singular_values(const Model& model, const Names& globs, RecordWriter& output);

// The inner product and the cosine of every pair of rows.
void write_overlaps(const Model& model, const Names& globs, RecordWriter& output);

}  // namespace iclab

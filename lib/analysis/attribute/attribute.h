#pragma once

#include "analysis/attribute/options.h"

namespace iclab {

// What `attribute` does: an `effect` row for each part of each model.
void attribute_effects(const AttributeOptions& options, RecordReader& input, RecordWriter& output,
                       ThreadPool& pool, Progress& progress);

}  // namespace iclab

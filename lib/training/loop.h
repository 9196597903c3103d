#pragma once

#include "core/progress.h"
#include "core/thread_pool.h"
#include "io/records/reader.h"
#include "io/records/writer.h"
#include "training/options.h"

namespace iclab {

// Trains on the input, and writes the model and any earlier ones that were asked for.
void train(TrainPlan plan, RecordReader& input, RecordWriter& output, ThreadPool& pool,
           Progress& progress);

}  // namespace iclab

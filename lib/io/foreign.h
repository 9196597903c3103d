#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/records/record.h"

namespace iclab {

struct ReadingRules {
  bool all_csv = false;
  bool needs_whole_runs = true;
};

// Calls `visit`, until it returns false, with the records of files of any format that we convert:
// our two encodings, CSV (a row per line), and .npy. Adjacent .npy files make one record whose
// tensors are named after them, so that x.npy and y.npy are prompts.
void read_any_records(std::vector<std::string> paths, ReadingRules rules,
                      const std::function<bool(Record)>& visit);

}  // namespace iclab

#pragma once

#include <span>

#include "io/files/output_file.h"
#include "sweep/run.h"

namespace iclab::sweep {

// One call from a sweep's makefiles or scripts to `sweep-runs STEP SWEEP ARGUMENT..`.
struct Step {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  // Returns the exit code.
  int (*run)(const std::string& sweep, const Names& arguments, OutputFile& output);
};
std::span<const Step> step_table();

int run_step(const Names& words, OutputFile& output);

}  // namespace iclab::sweep

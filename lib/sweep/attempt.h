#pragma once

#include "sweep/run.h"

// What goes before and after a run's command, which data/recipes/sweep/run.sh starts. The caller
// holds the run's lock.
namespace iclab::sweep {

// Readies the folder, and returns whether the command is to be started.
bool begin_attempt(const Run& run);

struct Ending {
  Index exit_code;
  Index seconds;
  Index earlier_log_bytes;  // what the log held before this attempt
};
// Judges the command's `stdout`, and writes the outcome.
void end_attempt(const Run& run, const Ending& ending);

// Rewrites a stream of JSON values as strict JSON, one on each line, and returns whether it could.
// A run may be any program, and its output is whatever jq can read, such as Python's NaN or bc's
// .5.
bool rewrite_with_jq(const std::string& from, const std::string& to);

}  // namespace iclab::sweep

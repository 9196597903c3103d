#pragma once

#include "core/value.h"
#include "sweep/run.h"

namespace iclab::sweep {

// The row of NAME.status.
Value status_row(const Run& run);

struct Tally {
  Index finished = 0;  // done or failed
  Index failed = 0;
  Index total = 0;
  Index seconds = 0;  // so far
};
// Such as "grid: 2 of 6 runs, about 40 s left", on the assumption that the pace so far holds.
std::string progress_text(const std::string& sweep, const Tally& tally);
Tally tally_of(const std::vector<Run>& runs, Index seconds);

// Notes a finished run, which began at this Unix time, in a file that one make's runs share.
// Returns what to tell the user.
std::string note_finished(const std::string& sweep, const Run& run,
                          const std::string& progress_file, Index total, Index began);

}  // namespace iclab::sweep

#pragma once

#include "sweep/run.h"

namespace iclab::sweep {

// Writes SWEEP.ndjson and SWEEP.summary.ndjson from the runs of a plan, whose folder is the sweep's
// state. If a run is missing from them, it throws a RunError unless that is allowed.
void gather(const std::string& sweep, const std::string& plan, const Names& axes,
            bool allows_failed);

}  // namespace iclab::sweep

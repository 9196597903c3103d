#pragma once

#include "core/value.h"

namespace iclab {

// A judged `check` row, with the verdict `not tested` and a `reason` where the run cannot support
// its verdict as one on the paper. That depends on its `source`, its `scale` and whether it is a
// `ceiling`; a row without these stays as it is.
Value within_its_evidence(Value row);

}  // namespace iclab

#pragma once

#include "nn/spec.h"

// A looped model runs its layers several times. Its specification spells every loop out, as blocks
// that are tied to the first loop's, so each has its own hooks and state like any other layer.
namespace iclab {

// A model that does not loop yet takes all its layers for one loop. No weight changes.
Spec with_loops(Spec spec, Index loops);

}  // namespace iclab

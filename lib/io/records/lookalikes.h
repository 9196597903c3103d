#pragma once

#include "io/records/prompts.h"

namespace iclab {

// Any array may be a latent, so one that was meant as `weight` or `lengths` would pass in silence.
void warn_of_lookalike_arrays(const Prompts& block);

}  // namespace iclab

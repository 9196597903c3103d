#pragma once

#include "backend/gpu/launch.h"

namespace iclab::gpu {

// False, and nothing is launched, unless it is a matrix product that the library can do.
bool multiply_by_library(Runtime& runtime, const Launch& launch);

}  // namespace iclab::gpu

#pragma once

#include "backend/gpu/kernels.h"

namespace iclab::emulated {

// Runs all the threads of a kernel on this one. The last go first, so that a kernel which relies on
// their order fails.
void run_kernel(const gpu::Kernel& kernel, Precision precision);

}  // namespace iclab::emulated

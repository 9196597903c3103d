#pragma once

#include "backend/gpu/runtime.h"

// cuBLASLt's part.
namespace iclab::emulated {

// Aborts on arguments that the library would refuse. The library may also find no algorithm, so
// this has none for a few shapes, and the engine's other ways are tested too.
bool has_algorithm(const gpu::Gemm& gemm);

void run_gemm(const gpu::Gemm& gemm);

}  // namespace iclab::emulated

#pragma once

#include "math/simd/kernels.h"

namespace iclab {

KernelSet scalar_kernels();

}  // namespace iclab

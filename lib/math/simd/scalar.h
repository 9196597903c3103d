#pragma once

#include <array>
#include <cstdint>

#include "math/simd/kernels.h"

namespace iclab {

KernelSet scalar_kernels();

// The four words at `position` of stream `stream`.
std::array<std::uint32_t, 4> philox(std::uint64_t key, std::uint32_t purpose, Index stream,
                                    std::uint32_t position);

}  // namespace iclab

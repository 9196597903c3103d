#pragma once

#include <cstdint>

// Numbers that a SIMD kernel shares with its scalar twin.
namespace iclab {

// gelu(x) = x (1 + tanh(u)) / 2 with u = kGeluScale (x + kGeluCubic x^3)
inline constexpr double kGeluScale = 0.7978845608028654;  // sqrt(2 / pi)
inline constexpr double kGeluCubic = 0.044715;
inline constexpr double kNormalPeak = kGeluScale / 2;  // 1 / sqrt(2 pi)

// Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
inline constexpr int kPhiloxRounds = 10;
inline constexpr std::uint32_t kPhiloxMultiplier0 = 0xD2511F53;
inline constexpr std::uint32_t kPhiloxMultiplier1 = 0xCD9E8D57;
inline constexpr std::uint32_t kPhiloxKeyStep0 = 0x9E3779B9;
inline constexpr std::uint32_t kPhiloxKeyStep1 = 0xBB67AE85;

// Box-Muller takes its radius from (top 31 bits + 1/2) * 2^-31, which is never 0 and reaches 6.66
// standard deviations, and a half turn from the last bit. The second word, signed, is an angle
// within +-pi/2.
inline constexpr float kWordToUnit = 0x1p-31F;
inline constexpr float kWordToAngle = 0x1p-32F * 3.14159265358979F;

}  // namespace iclab

#pragma once

#include <array>

#include "core/index.h"
#include "math/simd/constants.h"

namespace iclab {

// The four words at `position` of stream `stream`. It is constexpr so that a GPU can call it too.
constexpr std::array<std::uint32_t, 4> philox(std::uint64_t key, std::uint32_t purpose,
                                              Index stream, std::uint32_t position) {
  using Word = std::uint32_t;
  std::array<Word, 4> c{position, purpose, Word(stream), Word(stream >> 32)};
  auto key0 = Word(key);
  auto key1 = Word(key >> 32);
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const std::uint64_t p0 = std::uint64_t{kPhiloxMultiplier0} * c[0];
    const std::uint64_t p1 = std::uint64_t{kPhiloxMultiplier1} * c[2];
    c = {Word(p1 >> 32) ^ c[1] ^ key0, Word(p1), Word(p0 >> 32) ^ c[3] ^ key1, Word(p0)};
    key0 += kPhiloxKeyStep0;
    key1 += kPhiloxKeyStep1;
  }
  return c;
}

}  // namespace iclab

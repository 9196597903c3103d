#pragma once

#include <bit>

#include "backend/gpu/simt.h"

// Products of thin matrices on the tensor cores, for attention. A warp keeps 16 rows in its
// registers, and meets the rows of another matrix 8 at a time. Lanes are named as for mma_tf32.
namespace iclab::gpu {

inline constexpr int kStripRows = 16;
inline constexpr int kTileColumns = 8;

ON_GPU float rounded_to_tf32(float x) {
  constexpr std::uint32_t kExponent = 0x7f800000U;
  auto bits = std::bit_cast<std::uint32_t>(x);
  // A GPU's NaN has all its bits set, and adding to it would carry round to 0.
  if ((bits & kExponent) != kExponent) bits += 0x1000U;
  return std::bit_cast<float>(bits & ~0x1fffU);
}

// One head of one prompt. Rows start on 16 bytes, and `size` is a multiple of 4.
template <class Float>
struct HeadRows {
  Float* data;
  Index stride;
  int rows, size;

  ON_GPU bool has(int row, int col) const { return row < rows && col < size; }
  ON_GPU auto& four(int row, int col) const { return four_at(data + row * stride + col); }
  ON_GPU Four<float> four_or_zeros(int row, int col) const {
    return has(row, col) ? four(row, col) : Four<float>{};
  }
};

// 16 x 8 scores. Entry e of a lane is in the row g + 8 (e / 2) and the column 2t + e % 2.
using Tile = float[4];

// 16 rows of up to 32 * Chunks columns. A lane has the rows g and g + 8, and in each chunk the
// columns 8t .. 8t + 7. `Exact` splits each product in three, for float32's accuracy.
template <int Chunks, bool Exact>
class Strip {
 public:
  // All zeros.
  ON_GPU Strip(int first_row, int lane) : first_row_(first_row), g_(lane / 4), t_(lane % 4) {}
  ON_GPU Strip(HeadRows<const float> x, int first_row, int lane) : Strip(first_row, lane) {
    for_fours([&](int half, int col, Four<float>& own) { own = x.four_or_zeros(row(half), col); });
  }

  ON_GPU int row(int half) const { return first_row_ + g_ + 8 * half; }

  ON_GPU void scale(float upper, float lower) {
    for_fours([&](int half, int /*col*/, Four<float>& own) {
      FOR_FOUR(i) own.at[i] *= half == 0 ? upper : lower;
    });
  }

  ON_GPU void write(HeadRows<float> y, bool accumulates) {
    for_fours([&](int half, int col, Four<float>& own) {
      if (!y.has(row(half), col)) return;
      Four<float> sum = accumulates ? y.four(row(half), col) : Four<float>{};
      FOR_FOUR(i) sum.at[i] += own.at[i];
      y.four(row(half), col) = sum;
    });
  }

  // The dot products of this lane's two rows with the same rows of x.
  ON_GPU void dot_rows(float (&dots)[2], HeadRows<const float> x) {
    for_fours([&](int half, int col, Four<float>& own) {
      const Four<float> other = x.four_or_zeros(row(half), col);
      FOR_FOUR(i) dots[half] += own.at[i] * other.at[i];
    });
    dots[0] = sum_of_lanes<4>(dots[0]);
    dots[1] = sum_of_lanes<4>(dots[1]);
  }

  // tile += strip x[first .. first + 8]'. The terms of a sum may come in any order, so each lane
  // loads whole fours.
  ON_GPU void add_dots(Tile& tile, HeadRows<const float> x, int first) const {
    UNROLL
    for (int n = 0; n < 2 * Chunks; ++n) {
      const Four<float> b = x.four_or_zeros(first + g_, column(n));
      const float(&upper)[4] = fours_[0][n].at;
      const float(&lower)[4] = fours_[1][n].at;
      multiply_add(tile, {upper[0], lower[0], upper[1], lower[1]}, {b.at[0], b.at[1]});
      multiply_add(tile, {upper[2], lower[2], upper[3], lower[3]}, {b.at[2], b.at[3]});
    }
  }

  // strip += tile x[first .. first + 8]. Term t of the sum is row 2t of x, and term t + 4 is row
  // 2t + 1, so that a tile serves as the left factor without moving between lanes.
  ON_GPU void add_mix(const Tile& tile, HeadRows<const float> x, int first) {
    UNROLL
    for (int chunk = 0; chunk < Chunks; ++chunk) {
      const Four<float> even = x.four_or_zeros(first + 2 * t_, 32 * chunk + 4 * g_);
      const Four<float> odd = x.four_or_zeros(first + 2 * t_ + 1, 32 * chunk + 4 * g_);
      FOR_FOUR(i) {
        Tile sum;
        FOR_FOUR(e) sum[e] = fours_[e / 2][2 * chunk + e % 2].at[i];
        multiply_add(sum, {tile[0], tile[2], tile[1], tile[3]}, {even.at[i], odd.at[i]});
        FOR_FOUR(e) fours_[e / 2][2 * chunk + e % 2].at[i] = sum[e];
      }
    }
  }

 private:
  ON_GPU int column(int n) const { return 32 * (n / 2) + 8 * t_ + 4 * (n % 2); }

  template <class Visit>
  ON_GPU void for_fours(const Visit& visit) {
    UNROLL
    for (int n = 0; n < 2 * Chunks; ++n) {
      visit(0, column(n), fours_[0][n]);
      visit(1, column(n), fours_[1][n]);
    }
  }

  ON_GPU static void multiply_add(Tile& c, const float (&a)[4], const float (&b)[2]) {
    float a_high[4];
    FOR_FOUR(i) a_high[i] = rounded_to_tf32(a[i]);
    const float b_high[2] = {rounded_to_tf32(b[0]), rounded_to_tf32(b[1])};
    if constexpr (Exact) {
      float a_low[4];
      FOR_FOUR(i) a_low[i] = a[i] - a_high[i];
      Tile term = {};  // tensor cores truncate their sums, so the long sum is kept outside them
      mma_tf32(term, a_low, b_high);
      mma_tf32(term, a_high, {b[0] - b_high[0], b[1] - b_high[1]});
      mma_tf32(term, a_high, b_high);
      FOR_FOUR(e) c[e] += term[e];
    } else {
      mma_tf32(c, a_high, b_high);
    }
  }

  int first_row_, g_, t_;
  Four<float> fours_[2][2 * Chunks]{};
};

}  // namespace iclab::gpu

// Many tiny matrix products at once, one in each lane.

template <class T, int kRows, int kCols>
HWY_NOINLINE void multiply_lane_tile(const Product<T>& product, Index row, Index col, Index lanes) {
  const Product<T> p = product;  // a copy cannot alias c
  const Whole<T> v;
  for (Index lane = 0; lane < lanes; lane += kLanes<T>) {
    Vec<T> sums[kRows * kCols];
    const auto offset = [&](const auto& matrix, int entry) {
      return (row + entry / kCols) * matrix.row + (col + entry % kCols) * matrix.col + lane;
    };
#pragma GCC unroll 9
    for (int e = 0; e < kRows * kCols; ++e) {
      sums[e] = p.addend.data ? v.load(p.addend.data + offset(p.addend, e)) : splat<T>(0);
    }
    const T* a = p.a.data + row * p.a.row + lane;
    const T* b = p.b.data + col * p.b.col + lane;
    for (Index k = p.k; k > 0; --k, a += p.a.col, b += p.b.row) {
#pragma GCC unroll 9
      for (int e = 0; e < kRows * kCols; ++e) {
        sums[e] =
            hn::MulAdd(v.load(a + e / kCols * p.a.row), v.load(b + e % kCols * p.b.col), sums[e]);
      }
    }
#pragma GCC unroll 9
    for (int e = 0; e < kRows * kCols; ++e) v.store(sums[e], p.c.data + offset(p.c, e));
  }
}

template <class T, int kRows>
HWY_INLINE void multiply_lane_rows(const Product<T>& p, Index row, Index lanes) {
  Index col = 0;
  for (; col + 3 <= p.n; col += 3) multiply_lane_tile<T, kRows, 3>(p, row, col, lanes);
  if (p.n - col == 2) multiply_lane_tile<T, kRows, 2>(p, row, col, lanes);
  if (p.n - col == 1) multiply_lane_tile<T, kRows, 1>(p, row, col, lanes);
}

// Tiles of 3 x 3: nine sums and six operands fill 16 registers.
template <class T>
void lane_gemm(const Product<T>& p, Index lanes) {
  Index row = 0;
  for (; row + 3 <= p.m; row += 3) multiply_lane_rows<T, 3>(p, row, lanes);
  if (p.m - row == 2) multiply_lane_rows<T, 2>(p, row, lanes);
  if (p.m - row == 1) multiply_lane_rows<T, 1>(p, row, lanes);
}

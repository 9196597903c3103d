// Many tiny matrix products at once, one in each lane.

template <class T, bool kIsShared>
HWY_INLINE Vec<T> load_entry(const T* entry) {
  return kIsShared ? splat(*entry) : Whole<T>().load(entry);
}

// sums += the products of one tile in one vector of lanes.
template <class T, Shared kShared, int kRows, int kCols>
HWY_INLINE void add_lane_products(const Product<T>& p, const T* a, const T* b,
                                  Vec<T> (&sums)[kRows][kCols]) {
  for (Index k = p.k; k > 0; --k, a += p.a.col, b += p.b.row) {
    Vec<T> right[kCols];
#pragma GCC unroll 6
    for (int j = 0; j < kCols; ++j) right[j] = load_entry<T, kShared == Shared::b>(b + j * p.b.col);
#pragma GCC unroll 3
    for (int i = 0; i < kRows; ++i) {
      const auto left = load_entry<T, kShared == Shared::a>(a + i * p.a.row);
#pragma GCC unroll 6
      for (int j = 0; j < kCols; ++j) sums[i][j] = hn::MulAdd(left, right[j], sums[i][j]);
    }
  }
}

template <int kRows, int kCols, class Visit>
HWY_INLINE void for_tile(const Visit& visit) {
#pragma GCC unroll 9
  for (int entry = 0; entry < kRows * kCols; ++entry) visit(entry / kCols, entry % kCols);
}

template <class T, Shared kShared, int kRows, int kCols>
HWY_INLINE void multiply_lane_tile(const Product<T>& p, Index row, Index col) {
  constexpr Index kEntry = kShared == Shared::c ? 1 : kLaneCount;
  const T* a = p.a.data + row * p.a.row;
  const T* b = p.b.data + col * p.b.col;
  const Index offset = row * p.c.row + col * kEntry;
  Vec<T> sums[kRows][kCols];
  const auto clear = [&](int i, int j) ICLAB_INLINE_LAMBDA { sums[i][j] = splat<T>(0); };
  for_tile<kRows, kCols>(clear);
#pragma GCC unroll 1
  for (Index lane = 0; lane < kLaneCount; lane += kLanes<T>) {
    if (kShared != Shared::c && p.addend.data != nullptr) {
      const T* addend = p.addend.data + offset + lane;
      for_tile<kRows, kCols>([&](int i, int j) ICLAB_INLINE_LAMBDA {
        sums[i][j] = Whole<T>().load(addend + i * p.c.row + j * kEntry);
      });
    }
    add_lane_products<T, kShared>(p, a + (kShared == Shared::a ? 0 : lane),
                                  b + (kShared == Shared::b ? 0 : lane), sums);
    if (kShared == Shared::c) continue;
    T* c = p.c.data + offset + lane;
    for_tile<kRows, kCols>([&](int i, int j) ICLAB_INLINE_LAMBDA {
      Whole<T>().store(sums[i][j], c + i * p.c.row + j * kEntry);
    });
    for_tile<kRows, kCols>(clear);
  }
  if (kShared != Shared::c) return;
  for_tile<kRows, kCols>([&](int i, int j) ICLAB_INLINE_LAMBDA {
    const Index entry = offset + i * p.c.row + j;
    p.c.data[entry] =
        hn::GetLane(lane_sum<T>(sums[i][j])) + (p.addend.data ? p.addend.data[entry] : 0);
  });
}

// Tiles of 3 x 3: nine sums and four operands fit 16 registers.
template <class T, Shared kShared, int kRows>
HWY_NOINLINE void multiply_lane_rows(const Product<T>& product, Index row) {
  const Product<T> p = product;  // a copy cannot alias c
  Index col = 0;
  for (; col + 3 <= p.n; col += 3) multiply_lane_tile<T, kShared, kRows, 3>(p, row, col);
  if (p.n - col == 2) multiply_lane_tile<T, kShared, kRows, 2>(p, row, col);
  if (p.n - col == 1) multiply_lane_tile<T, kShared, kRows, 1>(p, row, col);
}

template <class T, Shared kShared>
void multiply_lanes(const Product<T>& p) {
  Index row = 0;
  for (; row + 3 <= p.m; row += 3) multiply_lane_rows<T, kShared, 3>(p, row);
  if (p.m - row == 2) multiply_lane_rows<T, kShared, 2>(p, row);
  if (p.m - row == 1) multiply_lane_rows<T, kShared, 1>(p, row);
}

template <class T>
void lane_gemm(const Product<T>& p, Shared shared) {
  if (shared == Shared::none) multiply_lanes<T, Shared::none>(p);
  if (shared == Shared::a) multiply_lanes<T, Shared::a>(p);
  if (shared == Shared::b) multiply_lanes<T, Shared::b>(p);
  if (shared == Shared::c) multiply_lanes<T, Shared::c>(p);
}

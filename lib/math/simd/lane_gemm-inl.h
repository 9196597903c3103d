// Many tiny matrix products at once, one in each lane.

// A tile is 3 x 3 entries in this many vectors of lanes: nine sums and four operands fit 16
// registers.
inline constexpr int kLaneVectors = kRegisters / 16;

template <class T, bool kIsShared>
HWY_INLINE Vec<T> load_entry(const T* entry, int vector) {
  return kIsShared ? splat(*entry) : Whole<T>().load(entry + vector * kLanes<T>);
}

// sums += the products of one tile.
template <class T, Shared kShared, int kRows, int kCols>
HWY_INLINE void add_lane_products(const Product<T>& p, const T* a, const T* b,
                                  Vec<T> (&sums)[kRows][kCols][kLaneVectors]) {
  for (Index k = p.k; k > 0; --k, a += p.a.col, b += p.b.row) {
#pragma GCC unroll 2
    for (int v = 0; v < kLaneVectors; ++v) {
      Vec<T> right[kCols];
#pragma GCC unroll 3
      for (int j = 0; j < kCols; ++j)
        right[j] = load_entry<T, kShared == Shared::b>(b + j * p.b.col, v);
#pragma GCC unroll 3
      for (int i = 0; i < kRows; ++i) {
        const auto left = load_entry<T, kShared == Shared::a>(a + i * p.a.row, v);
#pragma GCC unroll 3
        for (int j = 0; j < kCols; ++j) sums[i][j][v] = hn::MulAdd(left, right[j], sums[i][j][v]);
      }
    }
  }
}

// Calls visit(sum, its place in a matrix in lanes) for the sums of a tile that starts at `entries`.
template <class T, int kRows, int kCols, class Entry, class Visit>
HWY_INLINE void for_tile(Vec<T> (&sums)[kRows][kCols][kLaneVectors], Entry* entries, Index row,
                         const Visit& visit) {
#pragma GCC unroll 3
  for (int i = 0; i < kRows; ++i, entries += row) {
    asm("" : "+r"(entries));  // as in finish_tile
#pragma GCC unroll 6
    for (int j = 0; j < kCols * kLaneVectors; ++j) {
      const int v = j % kLaneVectors;
      visit(sums[i][j / kLaneVectors][v], entries + j / kLaneVectors * kLaneCount + v * kLanes<T>);
    }
  }
}

template <class T, int kRows, int kCols>
HWY_INLINE void clear_tile(Vec<T> (&sums)[kRows][kCols][kLaneVectors]) {
#pragma GCC unroll 18
  for (int i = 0; i < kRows * kCols * kLaneVectors; ++i)
    sums[i / kLaneVectors / kCols][i / kLaneVectors % kCols][i % kLaneVectors] = splat<T>(0);
}

template <class T, Shared kShared, int kRows, int kCols>
HWY_NOINLINE void multiply_lane_tile(const Product<T>& p, Index row, Index col) {
  const T* a = p.a.data + row * p.a.row;
  const T* b = p.b.data + col * p.b.col;
  const Index offset = row * p.c.row + col * kLaneCount;
#pragma GCC unroll 1
  for (Index lane = 0; lane < kLaneCount; lane += kLaneVectors * kLanes<T>) {
    Vec<T> sums[kRows][kCols][kLaneVectors];
    clear_tile<T>(sums);
    if (p.addend.data != nullptr) {
      for_tile<T>(sums, p.addend.data + offset + lane, p.c.row,
                  [](Vec<T>& sum, const T* entry)
                      ICLAB_INLINE_LAMBDA { sum = Whole<T>().load(entry); });
    }
    add_lane_products<T, kShared>(p, a + (kShared == Shared::a ? 0 : lane),
                                  b + (kShared == Shared::b ? 0 : lane), sums);
    for_tile<T>(sums, p.c.data + offset + lane, p.c.row,
                [](Vec<T> sum, T* entry) ICLAB_INLINE_LAMBDA { Whole<T>().store(sum, entry); });
  }
}

// A tile of a shared c.
template <class T, int kRows, int kCols>
HWY_NOINLINE void sum_lane_tile(const Product<T>& p, Index row, Index col) {
  Vec<T> sums[kRows][kCols][kLaneVectors];
  clear_tile<T>(sums);
#pragma GCC unroll 1
  for (Index lane = 0; lane < kLaneCount; lane += kLaneVectors * kLanes<T>) {
    add_lane_products<T, Shared::c>(p, p.a.data + row * p.a.row + lane,
                                    p.b.data + col * p.b.col + lane, sums);
  }
#pragma GCC unroll 9
  for (int i = 0; i < kRows * kCols; ++i) {
    const auto& parts = sums[i / kCols][i % kCols];
    const auto sum = kLaneVectors == 1 ? parts[0] : hn::Add(parts[0], parts[kLaneVectors - 1]);
    const Index entry = (row + i / kCols) * p.c.row + col + i % kCols;
    p.c.data[entry] = hn::GetLane(lane_sum<T>(sum)) + (p.addend.data ? p.addend.data[entry] : 0);
  }
}

template <class T, Shared kShared, int kRows>
HWY_INLINE void multiply_lane_rows(const Product<T>& p, Index row) {
  const auto tile = [&]<int kCols>(Index col) ICLAB_INLINE_LAMBDA {
    if constexpr (kShared == Shared::c) {
      sum_lane_tile<T, kRows, kCols>(p, row, col);
    } else {
      multiply_lane_tile<T, kShared, kRows, kCols>(p, row, col);
    }
  };
  Index col = 0;
  for (; col + 3 <= p.n; col += 3) tile.template operator()<3>(col);
  if (p.n - col == 2) tile.template operator()<2>(col);
  if (p.n - col == 1) tile.template operator()<1>(col);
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

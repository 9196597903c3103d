// The matrix product: a tile of c stays in registers while a is broadcast against a panel of b.

inline constexpr int kTileRows = 6;
// 6 x 4 accumulators need the 32 registers of AVX-512 and NEON; 16 registers hold 6 x 2.
inline constexpr int kTileVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
// A panel is this deep at most, so that it takes 16 KiB of the L1 cache (32 with AVX-512).
inline constexpr Index kPanelDepth = HWY_TARGET == HWY_AVX3 ? 128 : 256;
// Rows of a that stay in the L2 cache while every panel passes over them.
inline constexpr Index kBlockRows = 42 * kTileRows;

// c [rows, cols] = scale * a [rows, depth] b [depth, cols] + addend, where b's rows can be read in
// whole vectors.
template <class T>
struct Panel {
  Index depth;
  Index cols;
  const T* a;
  Index a_row, a_col;
  const T* b;
  Index b_row;
  T* c;
  Index c_row;
  const T* addend;
  Index addend_row;
  T scale;
};

template <class T, int kRows, int kVectors, class Last>
HWY_INLINE void finish_tile(const Panel<T>& p, Index first, const Vec<T> (&sums)[kRows][kVectors],
                            Last last) {
  const auto scale = splat(p.scale);
  const Index c_row = p.c_row;
  const Index addend_row = p.addend_row;
  T* c = p.c + first * c_row;
  const auto for_tile = [&](const auto& finish) ICLAB_INLINE_LAMBDA {
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < kVectors - 1; ++j) finish(Whole<T>(), i, j * kLanes<T>, sums[i][j]);
      finish(last, i, (kVectors - 1) * kLanes<T>, sums[i][kVectors - 1]);
    }
  };
  if (p.addend == nullptr) {
    for_tile([&](auto v, Index i, Index j, Vec<T> sum)
                 ICLAB_INLINE_LAMBDA { v.store(hn::Mul(sum, scale), c + i * c_row + j); });
  } else {
    const T* addend = p.addend + first * addend_row;
    for_tile([&](auto v, Index i, Index j, Vec<T> sum) ICLAB_INLINE_LAMBDA {
      v.store(hn::MulAdd(sum, scale, v.load(addend + i * addend_row + j)), c + i * c_row + j);
    });
  }
}

// The tiles of kRows rows from `first` up to `end`.
template <class T, int kRows, int kVectors>
HWY_NOINLINE void multiply_tiles(const Panel<T>& p, Index first, Index end) {
  const Index a_row = p.a_row;
  const Index a_col = p.a_col;
  const Index b_row = p.b_row;
  for (; first < end; first += kRows) {
    Vec<T> sums[kRows][kVectors];
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = splat<T>(0);
    const T* a = p.a + first * a_row;
    const T* b = p.b;
    for (Index k = p.depth; k > 0; --k, a += a_col, b += b_row) {
      Vec<T> right[kVectors];
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) right[j] = Whole<T>().load(b + j * kLanes<T>);
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
        const auto left = splat(a[i * a_row]);
#pragma GCC unroll 4
        for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(left, right[j], sums[i][j]);
      }
    }
    if (p.cols == kVectors * kLanes<T>) {
      finish_tile<T>(p, first, sums, Whole<T>());
    } else {
      finish_tile<T>(p, first, sums, Part<T>{p.cols % kLanes<T>});
    }
  }
}

template <class T, int kVectors = kTileVectors>
HWY_INLINE void multiply_panel(const Panel<T>& p, Index rows) {
  if constexpr (kVectors > 1) {
    if (p.cols <= (kVectors - 1) * kLanes<T>) return multiply_panel<T, kVectors - 1>(p, rows);
  }
  // A last tile of one or two rows would wait on its own sums, so it shares with the one before.
  Index left = rows % kTileRows;
  if (rows > kTileRows && (left == 1 || left == 2)) left += kTileRows;
  if (rows > left) multiply_tiles<T, kTileRows, kVectors>(p, 0, rows - left);
  if (left > kTileRows) {
    multiply_tiles<T, 4, kVectors>(p, rows - left, rows - left + 4);
    left -= 4;
  }
  if (left == 5) multiply_tiles<T, 5, kVectors>(p, rows - 5, rows);
  if (left == 4) multiply_tiles<T, 4, kVectors>(p, rows - 4, rows);
  if (left == 3) multiply_tiles<T, 3, kVectors>(p, rows - 3, rows);
  if (left == 1 || left == 2) multiply_tiles<T, 1, kVectors>(p, rows - left, rows);
}

// Copies b [depth, cols] into rows of `stride` numbers, padded with zeros.
template <class T>
HWY_INLINE void pack_panel(const T* b, Index row, Index col, Index depth, Index cols, T* packed,
                           Index stride) {
  if (col == 1) {
    for (Index k = 0; k < depth; ++k) {
      for_vectors<T>(cols, [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
        Whole<T>().store(v.load(b + k * row + j), packed + k * stride + j);
      });
    }
    return;
  }
  if (cols < stride) {
    for (Index k = 1; k <= depth; ++k)
      Whole<T>().store(splat<T>(0), packed + k * stride - kLanes<T>);
  }
  transpose_rows(
      cols, depth, [b, col](Index j) { return b + j * col; }, packed, stride);
}

// Rows i.. and depth k.. of one matrix of the batch.
template <class T>
HWY_INLINE void multiply_block(const Product<T>& p, Index batch, Index i, Index k, T* packed) {
  constexpr Index kWidth = kTileVectors * kLanes<T>;
  const Index rows = std::min(kBlockRows, p.m - i);
  const Index depth = std::min(kPanelDepth, p.k - k);
  const Strided<const T> addend = k == 0 ? p.addend : p.c;
  // Rows far apart fall into few cache sets; copying them pays once several tiles reuse them.
  const bool scattered = rows > 4 * kTileRows && p.b.row * depth * Index{sizeof(T)} > 16384;
  for (Index j = 0; j < p.n; j += kWidth) {
    Panel<T> panel{depth,
                   std::min(kWidth, p.n - j),
                   p.a.data + batch * p.a.batch + i * p.a.row + k * p.a.col,
                   p.a.row,
                   p.a.col,
                   p.b.data + batch * p.b.batch + k * p.b.row + j * p.b.col,
                   p.b.row,
                   p.c.data + batch * p.c.batch + i * p.c.row + j,
                   p.c.row,
                   addend.data ? addend.data + batch * addend.batch + i * addend.row + j : nullptr,
                   addend.row,
                   p.scale};
    if (p.b.col != 1 || panel.cols % kLanes<T> != 0 || scattered) {
      panel.b_row = round_up(panel.cols, kLanes<T>);
      pack_panel(panel.b, p.b.row, p.b.col, depth, panel.cols, packed, panel.b_row);
      panel.b = packed;
    }
    multiply_panel(panel, rows);
  }
}

template <class T>
void gemm(const Product<T>& product) {
  alignas(64) T packed[kPanelDepth * kTileVectors * kLanes<T>];
  const Product<T> p = product;  // a copy cannot alias c
  for (Index batch = 0; batch < p.batch; ++batch) {
    for (Index k = 0; k == 0 || k < p.k; k += kPanelDepth) {
      for (Index i = 0; i < p.m; i += kBlockRows) multiply_block(p, batch, i, k, packed);
    }
  }
}

// The matrix product: a tile of c stays in registers while a is broadcast against a panel of b.

inline constexpr int kTileRows = 6;
// 6 x 4 accumulators need the 32 registers of AVX-512 and NEON; 16 registers hold 6 x 2.
inline constexpr int kTileVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
template <class T>
inline constexpr Index kPanelWidth = Index{kTileVectors} * kLanes<T>;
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

template <class T, int kRows, int kVectors, bool kAdds, class Last>
HWY_INLINE void finish_tile(const Panel<T>& p, Index first, const Vec<T> (&sums)[kRows][kVectors],
                            Last last) {
  const auto scale = splat(p.scale);
  const Index c_row = p.c_row;
  const Index addend_row = kAdds ? p.addend_row : 0;
  T* c = p.c + first * c_row;
  const T* addend = p.addend + first * addend_row;
  const auto finish = [&](auto v, Index j, Vec<T> sum) ICLAB_INLINE_LAMBDA {
    v.store(kAdds ? hn::MulAdd(sum, scale, v.load(addend + j)) : hn::Mul(sum, scale), c + j);
  };
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i, c += c_row, addend += addend_row) {
    // Without this, GCC computes every address of the tile beforehand and spills them all.
    asm("" : "+r"(c), "+r"(addend));
#pragma GCC unroll 4
    for (int j = 0; j < kVectors - 1; ++j) finish(Whole<T>(), j * kLanes<T>, sums[i][j]);
    finish(last, (kVectors - 1) * kLanes<T>, sums[i][kVectors - 1]);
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
    const auto finish = [&](auto last) ICLAB_INLINE_LAMBDA {
      p.addend != nullptr ? finish_tile<T, kRows, kVectors, true>(p, first, sums, last)
                          : finish_tile<T, kRows, kVectors, false>(p, first, sums, last);
    };
    p.cols == kVectors* kLanes<T> ? finish(Whole<T>())
                                  : finish(Part<T>{p.cols - (kVectors - 1) * kLanes<T>});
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

// Copies b [depth, cols] into rows of `stride` numbers.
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
  transpose_rows(
      cols, depth, [b, col](Index j) { return b + j * col; }, packed, stride);
}

// The panel at rows i.., columns j.. and depth k.., for every matrix of the batch.
template <class T>
HWY_INLINE void multiply_batch(const Product<T>& p, Index i, Index j, Index k, T* packed) {
  const Index rows = std::min(kBlockRows, p.m - i);
  const Strided<const T> addend = k == 0 ? p.addend : p.c;
  const T* b = p.b.data + k * p.b.row + j * p.b.col;
  Panel<T> panel{.depth = std::min(kPanelDepth, p.k - k),
                 .cols = std::min(kPanelWidth<T>, p.n - j),
                 .a = p.a.data + i * p.a.row + k * p.a.col,
                 .a_row = p.a.row,
                 .a_col = p.a.col,
                 .b = b,
                 .b_row = p.b.row,
                 .c = p.c.data + i * p.c.row + j,
                 .c_row = p.c.row,
                 .addend = addend.data ? addend.data + i * addend.row + j : nullptr,
                 .addend_row = addend.row,
                 .scale = p.scale};
  // Rows far apart fall into few cache sets; copying them pays once several tiles reuse them.
  const bool scattered = rows > 4 * kTileRows && p.b.row * panel.depth * Index{sizeof(T)} > 16384;
  const bool packs = p.b.col != 1 || panel.cols % kLanes<T> != 0 || scattered;
  if (packs) panel.b_row = round_up(panel.cols, kLanes<T>);
  // Transposing leaves the padding alone.
  for (Index row = 1; p.b.col != 1 && panel.cols < panel.b_row && row <= panel.depth; ++row) {
    Whole<T>().store(splat<T>(0), packed + row * panel.b_row - kLanes<T>);
  }
  for (Index batch = 0; batch < p.batch; ++batch, b += p.b.batch) {
    if (packs) pack_panel(b, p.b.row, p.b.col, panel.depth, panel.cols, packed, panel.b_row);
    panel.b = packs ? packed : b;
    multiply_panel(panel, rows);
    panel.a += p.a.batch;
    panel.c += p.c.batch;
    if (panel.addend != nullptr) panel.addend += addend.batch;
  }
}

template <class T>
void small_gemm(const Product<T>& product) {
  alignas(64) T packed[kPanelDepth * kPanelWidth<T>];
  const Product<T> p = product;  // a copy cannot alias c
  for (Index k = 0; k == 0 || k < p.k; k += kPanelDepth) {
    for (Index i = 0; i < p.m; i += kBlockRows) {
      for (Index j = 0; j < p.n; j += kPanelWidth<T>) multiply_batch(p, i, j, k, packed);
    }
  }
}

// The matrix product: a tile of c stays in registers while a is broadcast against a panel of b.

// 6 x 4 accumulators need the 32 registers of AVX-512 and NEON; 16 registers hold 6 x 2.
inline constexpr int kTileVectors = kRegisters / 8;
template <class T>
inline constexpr Index kPanelWidth = Index{kTileVectors} * kLanes<T>;
// A panel is this deep at most, so that it takes 16 KiB of the L1 cache (32 with AVX-512).
inline constexpr Index kPanelDepth = HWY_TARGET == HWY_AVX3 ? 128 : 256;
// Rows of a that stay in the L2 cache while every panel passes over them.
inline constexpr Index kBlockRows = 42 * kTileRows;

// c [rows, cols] = scale * a [rows, depth] b [depth, cols] + addend, for each matrix of the batch.
// The rows of b are contiguous, and padded to whole vectors where there are no masked loads.
template <class T>
using Panel = Product<T>;

template <class T, int kRows, int kVectors, bool kAdds, class Last>
HWY_INLINE void finish_tile(const Panel<T>& p, Index batch, Index first,
                            const Vec<T> (&sums)[kRows][kVectors], Last last) {
  const auto scale = splat(p.scale);
  const Index c_row = p.c.row;
  const Index addend_row = kAdds ? p.addend.row : 0;
  T* c = p.c.data + batch * p.c.batch + first * c_row;
  const T* addend = p.addend.data + (kAdds ? batch * p.addend.batch + first * addend_row : 0);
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

template <class T, int kRows, int kVectors, class Last>
HWY_INLINE void multiply_tile(const Panel<T>& p, Index batch, Index first, Last last) {
  const Index a_row = p.a.row;
  const Index a_col = p.a.col;
  const Index b_row = p.b.row;
  Vec<T> sums[kRows][kVectors];
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = splat<T>(0);
  const T* a = p.a.data + batch * p.a.batch + first * a_row;
  const T* b = p.b.data + batch * p.b.batch;
  for (Index k = p.k; k > 0; --k, a += a_col, b += b_row) {
    Vec<T> right[kVectors];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) {
      right[j] = kHasMaskedLoads && j == kVectors - 1 ? last.load(b + j * kLanes<T>)
                                                      : Whole<T>().load(b + j * kLanes<T>);
    }
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      const auto left = splat(a[i * a_row]);
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(left, right[j], sums[i][j]);
    }
  }
  p.addend.data != nullptr ? finish_tile<T, kRows, kVectors, true>(p, batch, first, sums, last)
                           : finish_tile<T, kRows, kVectors, false>(p, batch, first, sums, last);
}

// The tiles of kRows rows from `first` up to `end`. `last` is the last vector of a row.
template <class T, int kRows, int kVectors, class Last>
HWY_NOINLINE void multiply_tiles(const Panel<T>& p, Index first, Index end, Last last) {
  for (; first < end; first += kRows) {
    for (Index batch = 0; batch < p.batch; ++batch)
      multiply_tile<T, kRows, kVectors>(p, batch, first, last);
  }
}

template <class T, int kVectors, class Last>
HWY_INLINE void multiply_rows(const Panel<T>& p, Last last) {
  // A last tile of one or two rows would wait on its own sums, so it shares with the one before.
  const Index rows = p.m;
  Index left = rows % kTileRows;
  if (rows > kTileRows && (left == 1 || left == 2)) left += kTileRows;
  if (rows > left) multiply_tiles<T, kTileRows, kVectors>(p, 0, rows - left, last);
  if (left > kTileRows) {
    multiply_tiles<T, 4, kVectors>(p, rows - left, rows - left + 4, last);
    left -= 4;
  }
  if (left == 5) multiply_tiles<T, 5, kVectors>(p, rows - 5, rows, last);
  if (left == 4) multiply_tiles<T, 4, kVectors>(p, rows - 4, rows, last);
  if (left == 3) multiply_tiles<T, 3, kVectors>(p, rows - 3, rows, last);
  if (left == 1 || left == 2) multiply_tiles<T, 1, kVectors>(p, rows - left, rows, last);
}

template <class T, int kVectors = kTileVectors>
HWY_INLINE void multiply_panel(const Panel<T>& p) {
  const Index in_last = p.n - (kVectors - 1) * kLanes<T>;
  if constexpr (kVectors > 1) {
    if (in_last <= 0) return multiply_panel<T, kVectors - 1>(p);
  }
  in_last == kLanes<T> ? multiply_rows<T, kVectors>(p, Whole<T>())
                       : multiply_rows<T, kVectors>(p, Part<T>{in_last});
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

template <class T>
HWY_INLINE bool needs_packing(const Panel<T>& p) {
  if (p.b.col != 1 || (!kHasMaskedLoads && p.n % kLanes<T> != 0)) return true;
  // Rows far apart fall into few cache sets, and a vector across two lines takes two loads. Copying
  // pays once several tiles reuse them.
  const bool is_scattered = p.b.row * p.k * Index{sizeof(T)} > 16384;
  return p.m > 4 * kTileRows && (is_scattered || p.b.row % kLanes<T> != 0);
}

// Packs as many matrices of the batch at a time as there is room for.
template <class T>
HWY_INLINE void multiply_packed(Panel<T> p, T* packed) {
  const Index stride = round_up(p.n, kLanes<T>);
  const Index size = stride * p.k;
  const Index at_once = p.batch == 1 ? 1 : kPanelDepth * kPanelWidth<T> / std::max<Index>(size, 1);
  Strided<const T> b = std::exchange(p.b, {packed, stride, 1, size});
  for (Index left = p.batch; left > 0; left -= at_once) {
    p.batch = std::min(left, at_once);
    // Transposing leaves the padding alone.
    for (Index row = 1; !kHasMaskedLoads && p.n < stride && row <= p.batch * p.k; ++row)
      Whole<T>().store(splat<T>(0), packed + row * stride - kLanes<T>);
    // Matrices that lie end to end, as the heads of a key do, are one.
    const Index joined = b.batch == p.k * b.row ? p.batch : 1;
    for (Index i = 0; i < p.batch; i += joined, b.data += joined * b.batch)
      pack_panel(b.data, b.row, b.col, joined * p.k, p.n, packed + i * size, stride);
    multiply_panel(p);
    p.a.data += p.batch * p.a.batch;
    p.c.data += p.batch * p.c.batch;
    if (p.addend.data != nullptr) p.addend.data += p.batch * p.addend.batch;
  }
}

// The width of the next panel. One of a single vector would wait on its own sums, so it shares with
// the one before.
template <class T>
HWY_INLINE Index panel_width(Index left) {
  const bool shares = kTileVectors > 2 && ceil_div(left, kLanes<T>) == kTileVectors + 1;
  return std::min(left, kPanelWidth<T> - (shares ? kLanes<T> : 0));
}

template <class T>
void small_gemm(const Product<T>& p) {
  alignas(64) T packed[kPanelDepth * kPanelWidth<T>];
  for (Index k = 0; k == 0 || k < p.k; k += kPanelDepth) {
    for (Index i = 0; i < p.m; i += kBlockRows) {
      for (Index j = 0; j < p.n; j += panel_width<T>(p.n - j)) {
        const Panel<T> panel = p.part(i, std::min(kBlockRows, p.m - i), j, panel_width<T>(p.n - j))
                                   .stage(k, std::min(kPanelDepth, p.k - k));
        needs_packing(panel) ? multiply_packed(panel, packed) : multiply_panel(panel);
      }
    }
  }
}

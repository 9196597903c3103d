// The matrix product for operands that outgrow the caches. A block of b is packed once and stays in
// the L2 cache while strips of a pass over it. The tiles and their depth are those of gemm-inl.h,
// so both give the same bits.

// A block takes 384 KiB with AVX-512 and otherwise 256, which is at most half of a usual L2 cache.
template <class T>
inline constexpr Index kBlockWidth = (HWY_TARGET == HWY_AVX3 ? 3072 : 1024) / Index{sizeof(T)};
inline constexpr Index kStripTiles = 8;
inline constexpr Index kStripRows = kStripTiles * kTileRows;
template <class T>
inline constexpr Index kLine = kAlignment / Index{sizeof(T)};

// Into the L2 cache. The pieces are too short and far apart for the processor to foresee.
template <class T>
HWY_INLINE void prefetch_rows(const T* first, Index stride, Index rows, Index cols) {
  for (Index r = 0; r < rows; ++r) {
    for (Index j = 0; j < cols; j += kLine<T>) __builtin_prefetch(first + r * stride + j, 0, 2);
  }
}

// One of `parts` equal parts of x [rows, cols].
template <class T>
HWY_INLINE void prefetch_part(Strided<const T> x, Index rows, Index cols, Index part, Index parts) {
  if (x.row == 1) {
    x = x.transposed();
    std::swap(rows, cols);
  }
  const Index first = rows * part / parts;
  prefetch_rows(x.data + first * x.row, x.row, rows * (part + 1) / parts - first, cols);
}

// b [depth, cols] as panels, one after the other, each in rows of kPanelWidth numbers. It is read
// in the order in which it is stored.
template <class T>
HWY_NOINLINE void pack_block(Strided<const T> b, Index depth, Index cols, T* block) {
  constexpr Index kWidth = kPanelWidth<T>;
  constexpr Index kRowsAhead = 4;
  constexpr Index kColumns = std::min(kLine<T>, kWidth);
  if (cols % kWidth != 0) std::fill_n(block + cols / kWidth * kWidth * depth, kWidth * depth, T{0});
  for (Index k = 0; b.col == 1 && k < depth; ++k) {
    if (k + kRowsAhead < depth) prefetch_rows(b.data + (k + kRowsAhead) * b.row, 0, 1, cols);
    for (Index j = 0; j < cols; j += kWidth) {
      pack_panel(b.data + k * b.row + j, b.row, 1, 1, std::min(kWidth, cols - j),
                 block + j * depth + k * kWidth, kWidth);
    }
  }
  for (Index j = 0; b.col != 1 && j < cols; j += kColumns) {
    const Index count = std::min(kColumns, cols - j);
    for (Index k = 0; k < depth; k += 2 * kColumns) {
      const Index part = std::min(2 * kColumns, depth - k);
      const T* from = b.data + j * b.col + k;
      prefetch_rows(from + count * b.col, b.col, std::min(kColumns, cols - j - count), part);
      pack_panel(from, 1, b.col, part, count,
                 block + j / kWidth * kWidth * depth + j % kWidth + k * kWidth, kWidth);
    }
  }
}

// `p` is the part of a product whose b has been packed into `block`. `copy` has room for a strip
// of a, which goes there if it is transposed.
template <class T>
HWY_NOINLINE void multiply_block(const Product<T>& p, const T* block, T* copy) {
  const Index tiles = ceil_div(p.n, kPanelWidth<T>) * kStripTiles;
  for (Index first = 0; first < p.m; first += kStripRows) {
    const Index rows = std::min(kStripRows, p.m - first);
    Product<T> strip = p.part(first, rows, 0, p.n);
    const Strided<const T> next = strip.a.from(rows, 0);
    if (p.a.row == 1) {
      pack_panel(strip.a.data, p.a.col, 1, p.k, rows, copy, kStripRows);
      strip.a = {copy, 1, kStripRows};
    }
    for (Index tile = 0; tile < tiles; ++tile) {
      const Index i = tile % kStripTiles * kTileRows;
      if (i >= rows) continue;
      const Index j = tile / kStripTiles * kPanelWidth<T>;
      Panel<T> panel =
          strip.part(i, std::min<Index>(kTileRows, rows - i), j, std::min(kPanelWidth<T>, p.n - j));
      panel.b = {block + j * p.k, kPanelWidth<T>};
      prefetch_rows<T>(panel.c.data, panel.c.row, panel.m, panel.n);
      prefetch_part(next, std::min(kStripRows, p.m - first - rows), p.k, tile, tiles);
      multiply_panel(panel);
    }
  }
}

template <class T>
HWY_NOINLINE void large_gemm(const Product<T>& p) {
  thread_local AlignedVector<T> scratch(kPanelDepth * (kBlockWidth<T> + kStripRows));
  for (Index j = 0; j < p.n; j += kBlockWidth<T>) {
    for (Index k = 0; k < p.k; k += kPanelDepth) {
      const Product<T> part = p.part(0, p.m, j, std::min(kBlockWidth<T>, p.n - j))
                                  .stage(k, std::min(kPanelDepth, p.k - k));
      pack_block(part.b, part.k, part.n, scratch.data());
      multiply_block(part, scratch.data(), &scratch[kPanelDepth * kBlockWidth<T>]);
    }
  }
}

template <class T>
void gemm(const Product<T>& p) {
  constexpr Index kCachedBytes = Index{3} << 19;
  const bool is_large = p.n >= 256 && p.m >= kStripRows && p.k > 0 && p.batch == 1 &&
                        (p.m * p.k + p.k * p.n + p.m * p.n) * Index{sizeof(T)} > kCachedBytes;
  is_large ? large_gemm(p) : small_gemm(p);
}

// Transposition in squares of 128-bit rows, which every target can shuffle cheaply.

template <class T>
inline constexpr Index kSquare = 16 / sizeof(T);

// The square at column j of these rows.
template <class T>
HWY_INLINE void transpose_square(const T* const (&rows)[kSquare<T>], Index j, T* to,
                                 Index to_stride) {
  const hn::Full128<T> d;
  to += j * to_stride;
  const auto r0 = hn::LoadU(d, rows[0] + j);
  const auto r1 = hn::LoadU(d, rows[1] + j);
  if constexpr (kSquare<T> == 2) {
    hn::StoreU(hn::InterleaveLower(d, r0, r1), d, to);
    hn::StoreU(hn::InterleaveUpper(d, r0, r1), d, to + to_stride);
  } else {
    const auto r2 = hn::LoadU(d, rows[2] + j);
    const auto r3 = hn::LoadU(d, rows[3] + j);
    const auto low02 = hn::InterleaveLower(d, r0, r2);
    const auto low13 = hn::InterleaveLower(d, r1, r3);
    const auto high02 = hn::InterleaveUpper(d, r0, r2);
    const auto high13 = hn::InterleaveUpper(d, r1, r3);
    hn::StoreU(hn::InterleaveLower(d, low02, low13), d, to);
    hn::StoreU(hn::InterleaveUpper(d, low02, low13), d, to + to_stride);
    hn::StoreU(hn::InterleaveLower(d, high02, high13), d, to + 2 * to_stride);
    hn::StoreU(hn::InterleaveUpper(d, high02, high13), d, to + 3 * to_stride);
  }
}

// row(i) points at source row i.
template <class T, class Row>
HWY_INLINE void transpose_rows(Index rows, Index cols, const Row& row, T* to, Index to_stride) {
  constexpr Index kSide = kSquare<T>;
  if (rows < kSide || cols < kSide) {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < cols; ++j) to[j * to_stride + i] = row(i)[j];
    }
    return;
  }
  // The last square of each axis steps back over its neighbour instead of past the edge.
  for (Index next = 0; next < rows; next += kSide) {
    const Index i = std::min(next, rows - kSide);
    const T* sources[kSide];
    for (Index r = 0; r < kSide; ++r) sources[r] = row(i + r);
    for (Index j = 0; j < cols - kSide; j += kSide) transpose_square(sources, j, to + i, to_stride);
    transpose_square(sources, cols - kSide, to + i, to_stride);
  }
}

template <class T>
void transpose(Index rows, Index cols, const T* const* from, T* to, Index to_stride) {
  transpose_rows(
      rows, cols, [from](Index i) { return from[i]; }, to, to_stride);
}

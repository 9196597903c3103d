// Transposition in squares of 128-bit rows, which every target can shuffle cheaply.

template <class T>
inline constexpr Index kSquare = 16 / sizeof(T);

template <class T>
using SquareRow = hn::Vec<hn::Full128<T>>;

// Calls take(i, column j + i) for the square at column j of these rows.
template <class T, class Take>
HWY_INLINE void for_columns(const T* const (&rows)[kSquare<T>], Index j, const Take& take) {
  const hn::Full128<T> d;
  const auto r0 = hn::LoadU(d, rows[0] + j);
  const auto r1 = hn::LoadU(d, rows[1] + j);
  if constexpr (kSquare<T> == 2) {
    take(0, hn::InterleaveLower(d, r0, r1));
    take(1, hn::InterleaveUpper(d, r0, r1));
  } else {
    const auto r2 = hn::LoadU(d, rows[2] + j);
    const auto r3 = hn::LoadU(d, rows[3] + j);
    const auto low02 = hn::InterleaveLower(d, r0, r2);
    const auto low13 = hn::InterleaveLower(d, r1, r3);
    const auto high02 = hn::InterleaveUpper(d, r0, r2);
    const auto high13 = hn::InterleaveUpper(d, r1, r3);
    take(0, hn::InterleaveLower(d, low02, low13));
    take(1, hn::InterleaveUpper(d, low02, low13));
    take(2, hn::InterleaveLower(d, high02, high13));
    take(3, hn::InterleaveUpper(d, high02, high13));
  }
}

template <class T>
HWY_INLINE void transpose_square(const T* const (&rows)[kSquare<T>], Index j, T* to,
                                 Index to_stride) {
  for_columns(rows, j, [&](Index i, SquareRow<T> column) ICLAB_INLINE_LAMBDA {
    hn::StoreU(column, hn::Full128<T>(), to + (j + i) * to_stride);
  });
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

// With a row in each lane. Squares step back from the edges, as above.
template <class T>
void dot_rows(Index rows, Index cols, const T* x, const T* w, T* y) {
  constexpr Index kSide = kSquare<T>;
  const hn::Full128<T> d;
  if (rows < kSide || cols < kSide) {
    std::fill_n(y, rows, T{0});
    for (Index j = 0; j < cols; ++j) {
      for (Index r = 0; r < rows; ++r) y[r] += x[r * cols + j] * w[j];
    }
    return;
  }
  for (Index next = 0; next < rows; next += kSide) {
    const Index first = std::min(next, rows - kSide);
    const T* sources[kSide];
    for (Index r = 0; r < kSide; ++r) sources[r] = x + (first + r) * cols;
    auto sum = hn::Zero(d);
    for (Index done = 0; done < cols; done += kSide) {
      const Index j = std::min(done, cols - kSide);
      for_columns(sources, j, [&](Index i, SquareRow<T> column) ICLAB_INLINE_LAMBDA {
        if (j + i >= done) sum = hn::Add(sum, hn::Mul(column, hn::Set(d, w[j + i])));
      });
    }
    hn::StoreU(sum, d, y + first);
  }
}

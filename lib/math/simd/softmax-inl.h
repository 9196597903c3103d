// Normalising rows of scores under a mask. Hidden entries are replaced, never added to or
// multiplied, so no value in them can leak.

// Calls body(offset, Whole or Part) for the vectors of a row of `cols` that hold visible entries.
template <class T, class Body>
HWY_INLINE void for_visible(Index cols, Index visible, const Body& body) {
  for_vectors<T>(std::min(cols, round_up(visible, kLanes<T>)), body);
}

// Attention rows are short, so each stage runs over a group of rows: their latencies overlap.
template <class T>
void softmax(const MaskedRows& masked, const T* x, T* y, T* log_sum) {
  constexpr Index kGroup = 32;
  const MaskedRows rows = masked;
  const Index cols = rows.cols;
  const auto lowest = splat(std::numeric_limits<T>::lowest());
  T tops[kGroup];
  T sums[kGroup];
  for (Index first = 0; first < rows.rows;
       first += kGroup, x += kGroup * cols, y += kGroup * cols) {
    const Index count = std::min(kGroup, rows.rows - first);
    for (Index r = 0; r < count; ++r) {
      const Index visible = rows.visible_in(first + r);
      auto top = lowest;
      for_visible<T>(cols, visible, [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
        top = hn::Max(hn::IfThenElse(first_lanes<T>(visible - j), v.load(x + r * cols + j), lowest),
                      top);
      });
      tops[r] = hn::GetLane(hn::MaxOfLanes(Tag<T>(), top));
    }
    for (Index r = 0; r < count; ++r) {
      const Index visible = rows.visible_in(first + r);
      auto sum = splat<T>(0);
      for_vectors<T>(cols, [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
        if (j >= visible) return v.store(splat<T>(0), y + r * cols + j);
        const auto shifted = hn::Sub(v.load(x + r * cols + j), splat(tops[r]));
        const auto term = hn::IfThenElseZero(first_lanes<T>(visible - j), exponential<T>(shifted));
        sum = hn::Add(sum, term);
        v.store(term, y + r * cols + j);
      });
      sums[r] = hn::GetLane(lane_sum<T>(sum));
    }
    for (Index r = 0; r < count; ++r) {
      const auto share = splat<T>(sums[r] == 0 ? 0 : 1 / sums[r]);
      for_visible<T>(cols, rows.visible_in(first + r), [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
        v.store(hn::Mul(v.load(y + r * cols + j), share), y + r * cols + j);
      });
    }
    if (log_sum == nullptr) continue;
    for (Index r = 0; r < count; ++r) log_sum[first + r] = tops[r] + std::log(sums[r]);
  }
}

// dx = y (dy - y . dy)
template <class T>
void softmax_backward(const MaskedRows& masked, const T* y, const T* dy, T* dx) {
  const MaskedRows rows = masked;
  for (Index r = 0; r < rows.rows; ++r, y += rows.cols, dy += rows.cols, dx += rows.cols) {
    const Index visible = rows.visible_in(r);
    auto mean = splat<T>(0);
    for_visible<T>(rows.cols, visible, [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
      const auto term = hn::Mul(v.load(y + j), v.load(dy + j));
      mean = hn::Add(mean, hn::IfThenElseZero(first_lanes<T>(visible - j), term));
    });
    mean = lane_sum<T>(mean);
    for_visible<T>(rows.cols, visible, [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
      const auto term = hn::Mul(v.load(y + j), hn::Sub(v.load(dy + j), mean));
      v.store(hn::Add(v.load(dx + j), hn::IfThenElseZero(first_lanes<T>(visible - j), term)),
              dx + j);
    });
  }
}

template <class T>
void scale_rows(const MaskedRows& masked, const T* scale, const T* x, T* y, bool accumulate) {
  const MaskedRows rows = masked;
  for (Index r = 0; r < rows.rows; ++r, x += rows.cols, y += rows.cols) {
    const Index visible = rows.visible_in(r);
    const auto factor = splat(scale[r]);
    for_vectors<T>(rows.cols, [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
      const auto term =
          hn::IfThenElseZero(first_lanes<T>(visible - j), hn::Mul(v.load(x + j), factor));
      v.store(accumulate ? hn::Add(term, v.load(y + j)) : term, y + j);
    });
  }
}

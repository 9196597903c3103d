// Layer normalisation over each row.

// One statistic at a time for all rows: the rows' chains of dependent sums then overlap.
template <class T>
void layer_norm(const LayerNormArgs<T>& args, const T* bias, T eps, T* y) {
  const LayerNormArgs<T> a = args;  // a copy cannot alias the arrays
  const T share = 1 / static_cast<T>(a.cols);
  for (Index r = 0; r < a.rows; ++r) {
    auto sum = splat<T>(0);
    for_vectors<T>(a.cols, [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
      sum = hn::Add(sum, v.load(a.x + r * a.cols + j));
    });
    a.mean[r] = hn::GetLane(lane_sum<T>(sum)) * share;
  }
  for (Index r = 0; r < a.rows; ++r) {
    auto squares = splat<T>(0);
    const auto mean = splat(a.mean[r]);
    for_vectors<T>(a.cols, [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
      const auto centred = v.keep(hn::Sub(v.load(a.x + r * a.cols + j), mean));
      squares = hn::MulAdd(centred, centred, squares);
    });
    a.inverse_sd[r] = hn::GetLane(lane_sum<T>(squares)) * share + eps;
  }
  for_vectors<T>(a.rows, [&](Index r, auto v) ICLAB_INLINE_LAMBDA {
    v.store(hn::Div(splat<T>(1), hn::Sqrt(v.load(a.inverse_sd + r))), a.inverse_sd + r);
  });
  for (Index r = 0; r < a.rows; ++r) {
    const auto mean = splat(a.mean[r]);
    const auto inverse_sd = splat(a.inverse_sd[r]);
    for_vectors<T>(a.cols, [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
      const auto unit = hn::Mul(hn::Sub(v.load(a.x + r * a.cols + j), mean), inverse_sd);
      v.store(hn::MulAdd(unit, v.load(a.gain + j), v.load(bias + j)), y + r * a.cols + j);
    });
  }
}

// With u the normalised row and g = dy gain: dx = (g - mean(g) - u mean(g u)) / sd.
template <class T>
void layer_norm_backward(const LayerNormArgs<T>& args, const T* dy, T* dx, T* dgain, T* dbias) {
  const LayerNormArgs<T> a = args;
  const auto share = splat(1 / static_cast<T>(a.cols));
  for (Index r = 0; r < a.rows; ++r, dy += a.cols, dx += a.cols) {
    const auto mean = splat(a.mean[r]);
    const auto inverse_sd = splat(a.inverse_sd[r]);
    const auto unit = [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
      return hn::Mul(hn::Sub(v.load(a.x + r * a.cols + j), mean), inverse_sd);
    };
    auto total = splat<T>(0);
    auto along = splat<T>(0);
    for_vectors<T>(a.cols, [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
      const auto u = unit(j, v);
      const auto upstream = v.load(dy + j);
      const auto g = hn::Mul(upstream, v.load(a.gain + j));
      total = hn::Add(total, g);
      along = hn::MulAdd(g, u, along);
      v.store(hn::MulAdd(upstream, u, v.load(dgain + j)), dgain + j);
      v.store(hn::Add(upstream, v.load(dbias + j)), dbias + j);
    });
    total = hn::Mul(lane_sum<T>(total), share);
    along = hn::Mul(lane_sum<T>(along), share);
    for_vectors<T>(a.cols, [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
      const auto centred = hn::MulSub(v.load(dy + j), v.load(a.gain + j), total);
      const auto projected = hn::NegMulAdd(unit(j, v), along, centred);
      v.store(hn::MulAdd(projected, inverse_sd, v.load(dx + j)), dx + j);
    });
  }
}

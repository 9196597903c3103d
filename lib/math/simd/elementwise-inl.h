// Sums, activations and the Adam update.

template <class T>
void add(Index n, const T* a, const T* b, T* sum) {
  for_vectors<T>(n, [&](Index i, auto v) ICLAB_INLINE_LAMBDA {
    v.store(hn::Add(v.load(a + i), v.load(b + i)), sum + i);
  });
}

template <class T>
void scale(Index n, T factor, T* x) {
  for_vectors<T>(n, [&](Index i, auto v) ICLAB_INLINE_LAMBDA {
    v.store(hn::Mul(splat(factor), v.load(x + i)), x + i);
  });
}

template <class T>
void add_scaled(Index n, T scale, const T* x, T* y) {
  for_vectors<T>(n, [&](Index i, auto v) ICLAB_INLINE_LAMBDA {
    v.store(hn::MulAdd(splat(scale), v.load(x + i), v.load(y + i)), y + i);
  });
}

template <class T>
void multiply(Index n, const T* factors, T* x) {
  for_vectors<T>(n, [&](Index i, auto v) ICLAB_INLINE_LAMBDA {
    v.store(hn::Mul(v.load(factors + i), v.load(x + i)), x + i);
  });
}

template <class T>
void add_column_sums(Index rows, Index cols, const T* x, T* sums) {
  constexpr Index kRows = 8;  // few enough to stay in the cache at any stride
  for (Index first = 0; first < rows; first += kRows) {
    const Index end = std::min(rows, first + kRows);
    for_vectors<T>(cols, [&](Index j, auto v) ICLAB_INLINE_LAMBDA {
      auto sum = v.load(x + first * cols + j);
      for (Index r = first + 1; r < end; ++r) sum = hn::Add(sum, v.load(x + r * cols + j));
      v.store(hn::Add(sum, v.load(sums + j)), sums + j);
    });
  }
}

template <class T>
T dot(Index n, const T* a, const T* b) {
  const Whole<T> whole;
  Vec<T> sums[4] = {splat<T>(0), splat<T>(0), splat<T>(0),
                    splat<T>(0)};  // so that their latencies overlap
  for (; n >= 4 * kLanes<T>; n -= 4 * kLanes<T>) {
#pragma GCC unroll 4
    for (auto& sum : sums) {
      sum = hn::MulAdd(whole.load(a), whole.load(b), sum);
      a += kLanes<T>;
      b += kLanes<T>;
    }
  }
  auto sum = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
  for_vectors<T>(n, [&](Index i, auto v) ICLAB_INLINE_LAMBDA {
    sum = hn::MulAdd(v.load(a + i), v.load(b + i), sum);
  });
  return hn::GetLane(lane_sum<T>(sum));
}

template <class T>
void relu(Index n, const T* x, T* y) {
  for_vectors<T>(n, [&](Index i, auto v) ICLAB_INLINE_LAMBDA {
    const auto value = v.load(x + i);  // not Max, which would hide a NaN
    v.store(hn::IfThenZeroElse(hn::Lt(value, splat<T>(0)), value), y + i);
  });
}

template <class T>
void relu_backward(Index n, const T* x, T* grad) {
  for_vectors<T>(n, [&](Index i, auto v) ICLAB_INLINE_LAMBDA {
    v.store(hn::IfThenElseZero(hn::Gt(v.load(x + i), splat<T>(0)), v.load(grad + i)), grad + i);
  });
}

// (1 + tanh(u)) / 2 = 1 / (1 + e^-2u), the gate. Two passes over a piece in the cache keep each
// loop short enough for the processor to overlap several of its long dependency chains.
template <class T>
void gelu(Index n, const T* x, T* y, T* slope) {
  constexpr Index kPiece = 1024;
  const auto one = splat<T>(1);
  const auto linear = splat<T>(T(2 * kGeluScale));
  const auto cubic = splat<T>(T(2 * kGeluScale * kGeluCubic));
  const auto cubic_slope = splat<T>(T(6 * kGeluScale * kGeluCubic));
  for (Index first = 0; first < n; first += kPiece) {
    const Index count = std::min(kPiece, n - first);
    for_vectors<T>(count, [&](Index i, auto v) ICLAB_INLINE_LAMBDA {
      const auto value = v.load(x + first + i);
      const auto twice_u = hn::Mul(value, hn::MulAdd(hn::Mul(value, value), cubic, linear));
      v.store(exponential<T>(hn::Min(hn::Neg(twice_u), splat<T>(80))), y + first + i);
    });
    for_vectors<T>(count, [&](Index i, auto v) ICLAB_INLINE_LAMBDA {
      const auto value = v.load(x + first + i);
      const auto gate = hn::Div(one, hn::Add(one, v.load(y + first + i)));
      const auto result = hn::Mul(value, gate);
      v.store(result, y + first + i);
      if (slope == nullptr) return;
      const auto inner = hn::MulAdd(hn::Mul(value, value), cubic_slope, linear);
      v.store(hn::MulAdd(hn::Mul(result, hn::Sub(one, gate)), inner, gate), slope + first + i);
    });
  }
}

// The normal tail is P(X > a) = e^(-a^2 / 2) t f(1 - 2t) with t = 4 / (4 + a) and a smooth f. These
// are the coefficients of f's Chebyshev interpolants on [-1, 1], each good to its type's rounding.
inline constexpr std::array<double, 11> kTailSingle{
    0.1888212826,   -0.1519740991,   0.09678434979,    -0.04663170149,
    0.01509915121,  -0.001877972994, -0.0008699577242, 0.0003908342738,
    3.337756714e-5, -3.928039008e-5, -4.183317395e-7};
inline constexpr std::array<double, 25> kTailDouble{
    0.188821282603937873,      -0.151974160492973079,    0.0967843501855536342,
    -0.046630464489908831,     0.0150991437227340177,    -0.00188504724185489122,
    -0.000869923091847103213,  0.000407704616951610088,  0.0000333360781750697857,
    -0.0000577737549979943147, -4.77066271293750686e-7,  8.78628064000027596e-6,
    1.79181599312446999e-7,    -1.48040970040941169e-6,  -1.57499356251200591e-7,
    2.56208126370991177e-7,    6.81794014680081868e-8,   -3.99566913482406064e-8,
    -2.1783235896103384e-8,    4.47046797248137112e-9,   5.40110626401157849e-9,
    -1.50525039204094279e-10,  -9.49510290783537494e-10, -2.93552785932824396e-11,
    8.78922809570445989e-11};

template <class T>
void exact_gelu(Index n, const T* x, T* y, T* slope) {
  constexpr Index kPiece = 1024;  // as above
  const auto one = splat<T>(1);
  for (Index first = 0; first < n; first += kPiece) {
    const Index count = std::min(kPiece, n - first);
    for_vectors<T>(count, [&](Index i, auto v) ICLAB_INLINE_LAMBDA {
      const auto value = v.load(x + first + i);
      v.store(exponential<T>(hn::Mul(hn::Mul(value, value), splat<T>(-0.5))), y + first + i);
    });
    for_vectors<T>(count, [&](Index i, auto v) ICLAB_INLINE_LAMBDA {
      const auto value = v.load(x + first + i);
      const auto bell = v.load(y + first + i);
      const auto t = hn::Div(splat<T>(4), hn::Add(splat<T>(4), hn::Abs(value)));
      const auto u = hn::NegMulAdd(splat<T>(2), t, one);
      const auto f = sizeof(T) == 4 ? polynomial<T>(u, kTailSingle) : polynomial<T>(u, kTailDouble);
      const auto tail = hn::Mul(hn::Mul(bell, t), f);
      const auto below = hn::IfThenElse(hn::Lt(value, splat<T>(0)), tail, hn::Sub(one, tail));
      v.store(hn::Mul(value, below), y + first + i);
      if (slope == nullptr) return;
      v.store(hn::MulAdd(hn::Mul(value, bell), splat<T>(T(kNormalPeak)), below), slope + first + i);
    });
  }
}

template <class T>
void adam(Index n, const AdamStep<T>& step, const T* gradient, T* m, T* v, T* weight) {
  const AdamStep<T> s = step;  // a copy cannot alias the arrays
  for_vectors<T>(n, [&](Index i, auto part) ICLAB_INLINE_LAMBDA {
    const auto w = part.load(weight + i);
    const auto g =
        hn::MulAdd(splat(s.gradient_scale), part.load(gradient + i), hn::Mul(splat(s.l2), w));
    auto mean = part.load(m + i);
    auto square = part.load(v + i);
    mean = hn::MulAdd(splat(s.one_minus_beta1), hn::Sub(g, mean), mean);
    square = hn::MulAdd(splat(s.one_minus_beta2), hn::MulSub(g, g, square), square);
    const auto size = hn::MulAdd(hn::Sqrt(square), splat(s.v_correction), splat(s.eps));
    part.store(mean, m + i);
    part.store(square, v + i);
    part.store(hn::NegMulAdd(splat(s.step_size), hn::Div(mean, size), hn::Mul(splat(s.keep), w)),
               weight + i);
  });
}

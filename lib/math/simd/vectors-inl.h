// Loading and storing whole and partial vectors. No kernel touches memory past its arrays.

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
inline constexpr Index kLanes = hn::MaxLanes(Tag<T>());

inline constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;
inline constexpr bool kHasMaskedLoads = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;

#undef ICLAB_INLINE_LAMBDA
#define ICLAB_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

template <class T>
HWY_INLINE Vec<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

// Every lane holds the sum of all lanes.
template <class T>
HWY_INLINE Vec<T> lane_sum(Vec<T> v) {
  return hn::SumOfLanes(Tag<T>(), v);
}

// The first `count` lanes; a count outside 0..lanes means none or all.
template <class T>
HWY_INLINE hn::Mask<Tag<T>> first_lanes(Index count) {
  const hn::RebindToSigned<Tag<T>> integers;
  const auto limit = hn::Set(integers, static_cast<hn::TFromD<decltype(integers)>>(count));
  return hn::RebindMask(Tag<T>(), hn::Lt(hn::Iota(integers, 0), limit));
}

// Stores count < lanes elements as halves, quarters and so on: AVX2's masked store is several
// times slower than that on AMD.
template <class D, class T>
HWY_INLINE void store_pieces(D d, hn::Vec<D> v, T* to, Index count) {
  constexpr Index kHalf = hn::MaxLanes(D()) / 2;
  if constexpr (kHalf > 0) {
    const hn::Half<D> half;
    auto rest = hn::LowerHalf(half, v);
    if (count >= kHalf) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, v);
      to += kHalf;
      count -= kHalf;
    }
    store_pieces(half, rest, to, count);
  }
  static_cast<void>(d);
}

template <class T>
struct Whole {
  HWY_INLINE Vec<T> load(const T* from) const { return hn::LoadU(Tag<T>(), from); }
  HWY_INLINE void store(Vec<T> v, T* to) const { hn::StoreU(v, Tag<T>(), to); }
  HWY_INLINE Vec<T> keep(Vec<T> v) const { return v; }
};

// The first count < lanes elements of a vector. The other lanes load as 0, and `keep` zeroes them.
template <class T>
struct Part {
  Index count;

  HWY_INLINE Vec<T> load(const T* from) const {
    if constexpr (kHasMaskedLoads)
      return hn::MaskedLoad(hn::FirstN(Tag<T>(), count), Tag<T>(), from);
    HWY_ALIGN T lanes[kLanes<T>] = {};
    for (Index i = 0; i < kLanes<T> - 1; ++i) lanes[i] = i < count ? from[i] : 0;
    return hn::Load(Tag<T>(), lanes);
  }
  HWY_INLINE void store(Vec<T> v, T* to) const {
#if HWY_TARGET == HWY_AVX3
    hn::BlendedStore(v, hn::FirstN(Tag<T>(), count), Tag<T>(), to);
#else
    store_pieces(Tag<T>(), v, to, count);
#endif
  }
  HWY_INLINE Vec<T> keep(Vec<T> v) const {
    return hn::IfThenElseZero(hn::FirstN(Tag<T>(), count), v);
  }
};

// Calls body(offset, Whole or Part) for the vectors that cover n elements.
template <class T, class Body>
HWY_INLINE void for_vectors(Index n, const Body& body) {
  Index i = 0;
  for (; i + kLanes<T> <= n; i += kLanes<T>) body(i, Whole<T>());
  if (i < n) body(i, Part<T>{n - i});
}

template <int kLast>
constexpr std::array<double, kLast + 1> inverse_factorials() {
  std::array<double, kLast + 1> terms{1};
  for (int i = 1; i <= kLast; ++i) terms[i] = terms[i - 1] / i;
  return terms;
}

// terms[0] + terms[1] x + ..
template <class T, std::size_t kCount>
HWY_INLINE Vec<T> polynomial(Vec<T> x, const std::array<double, kCount>& terms) {
  auto sum = splat<T>(T(terms.back()));
#pragma GCC unroll 16
  for (std::size_t i = kCount - 1; i > 0; --i) sum = hn::MulAdd(sum, x, splat<T>(T(terms[i - 1])));
  return sum;
}

// e^x for x <= 80, with a NaN kept and anything below the smallest normal number made 0.
// x = n ln 2 + r, and a Taylor series in |r| <= ln 2 / 2 whose first dropped term is below an ulp.
// It takes half the instructions of Highway's Exp, which also serves denormal results.
template <class T>
HWY_INLINE Vec<T> exponential(Vec<T> x) {
  constexpr bool kSingle = sizeof(T) == 4;
  constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  constexpr int kDegree = kSingle ? 7 : 13;
  // Adding this rounds to an integer, and leaves it with the exponent's bias in the low bits.
  const auto rounder = splat<T>(kSingle ? 0x1.8p23 + 127 : 0x1.8p52 + 1023);
  const auto biased = hn::MulAdd(x, splat<T>(T(1.4426950408889634)), rounder);
  const auto n = hn::Sub(biased, rounder);
  // ln 2 in two parts, of which the first times n is exact.
  auto r = hn::NegMulAdd(n, splat<T>(T(0.693145751953125)), x);
  r = hn::NegMulAdd(n, splat<T>(T(1.4286068203094172e-6)), r);
  constexpr auto kTerms = inverse_factorials<kDegree>();
  const auto series = polynomial<T>(r, kTerms);
  const hn::RebindToUnsigned<Tag<T>> bits;
  const auto power = hn::BitCast(Tag<T>(), hn::ShiftLeft<kFractionBits>(hn::BitCast(bits, biased)));
  return hn::IfThenZeroElse(hn::Lt(x, splat<T>(kSingle ? -87 : -708)), hn::Mul(series, power));
}

// Philox4x32-10 with one counter in each 64-bit lane. What a stream holds does not depend on the
// width of a vector, or on the streams drawn beside it.

using Words = Vec<std::uint32_t>;
// A word in the low half of each lane, which is all that a widening product reads.
using WideWords = Vec<std::uint64_t>;

inline constexpr Index kCounters = 256;  // at a time: 4 KiB
// Vectors that are encrypted side by side, so that their products overlap.
inline constexpr int kSideBySide = kRegisters / 8;

// Counts through the positions of one stream after another.
class CounterLanes {
 public:
  HWY_INLINE CounterLanes(Index first_stream, Index per_stream) : per_stream_(per_stream) {
    Index positions[kLanes<Index>];
    Index streams[kLanes<Index>];
    for (Index lane = 0; lane < kLanes<Index>; ++lane) {
      positions[lane] = lane % per_stream;
      streams[lane] = first_stream + lane / per_stream;
    }
    position_ = Whole<Index>().load(positions);
    stream_ = Whole<Index>().load(streams);
  }

  HWY_INLINE void next(std::uint32_t purpose, WideWords (&counter)[4]) {
    const Tag<std::uint64_t> wide;
    counter[0] = hn::BitCast(wide, position_);
    counter[1] = splat<std::uint64_t>(purpose);
    counter[2] = hn::BitCast(wide, stream_);
    counter[3] = hn::ShiftRight<32>(counter[2]);
    position_ = hn::Add(position_, splat(positions_ahead_));
    const auto wraps = hn::Gt(position_, splat(per_stream_ - 1));
    position_ = hn::Sub(position_, hn::IfThenElseZero(wraps, splat(per_stream_)));
    stream_ =
        hn::Add(stream_, hn::IfThenElse(wraps, splat(streams_ahead_ + 1), splat(streams_ahead_)));
  }

 private:
  Vec<Index> position_, stream_;
  Index per_stream_;
  Index positions_ahead_ = kLanes<Index> % per_stream_;
  Index streams_ahead_ = kLanes<Index> / per_stream_;
};

HWY_INLINE Words as_words(WideWords x) { return hn::BitCast(Tag<std::uint32_t>(), x); }

HWY_INLINE void philox_round(WideWords (&c)[4], WideWords key0, WideWords key1) {
  const WideWords product0 = hn::MulEven(as_words(c[0]), splat(kPhiloxMultiplier0));
  const WideWords product2 = hn::MulEven(as_words(c[2]), splat(kPhiloxMultiplier1));
  c[0] = hn::Xor3(hn::ShiftRight<32>(product2), c[1], key0);
  c[1] = product2;
  c[2] = hn::Xor3(hn::ShiftRight<32>(product0), c[3], key1);
  c[3] = product0;
}

// The words of the next `count` counters: 0 and 2 of each into `even`, and 1 and 3 into `odd`.
// Meanwhile the place for the results, which is seldom in the cache, is fetched.
HWY_INLINE void encrypt(CounterLanes& counters, const RandomStreams& streams, Index count,
                        std::uint32_t* even, std::uint32_t* odd, const void* destination) {
  const Whole<std::uint32_t> v;
  for (Index i = 0; i < 2 * count;) {
    WideWords sets[kSideBySide][4];
#pragma GCC unroll 4
    for (auto& c : sets) counters.next(streams.purpose, c);
    auto key0 = splat(streams.key);
    auto key1 = splat(streams.key >> 32);
#pragma GCC unroll 10
    for (int round = 0; round < kPhiloxRounds; ++round) {
#pragma GCC unroll 4
      for (auto& c : sets) philox_round(c, key0, key1);
      key0 = hn::Add(key0, splat<std::uint64_t>(kPhiloxKeyStep0));
      key1 = hn::Add(key1, splat<std::uint64_t>(kPhiloxKeyStep1));
    }
#pragma GCC unroll 4
    for (const auto& c : sets) {
      v.store(hn::OddEven(as_words(hn::ShiftLeft<32>(c[2])), as_words(c[0])), even + i);
      v.store(hn::OddEven(as_words(hn::ShiftLeft<32>(c[3])), as_words(c[1])), odd + i);
      for (Index j = 0; j < 8 * kLanes<std::uint32_t>; j += kAlignment)
        __builtin_prefetch(static_cast<const char*>(destination) + 8 * i + j, 1);
      i += kLanes<std::uint32_t>;
    }
  }
}

// -2 ln x for 0 < x <= 1, from x = 2^e m with m within sqrt(1/2)..sqrt(2), and the series
// ln m = 2 (s + s^3/3 + ..) in s = (m - 1) / (m + 1).
HWY_INLINE Vec<float> minus_twice_log(Vec<float> x) {
  const Tag<std::int32_t> integers;
  const auto bits = hn::BitCast(integers, x);
  const auto e = hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(integers, splat(0.70710678F))));
  const auto m = hn::BitCast(Tag<float>(), hn::Sub(bits, hn::ShiftLeft<23>(e)));
  const auto s = hn::Div(hn::Sub(splat(1.0F), m), hn::Add(splat(1.0F), m));
  const auto series = polynomial<float>(hn::Mul(s, s), std::array{4.0, 4.0 / 3, 4.0 / 5, 4.0 / 7});
  return hn::MulAdd(hn::ConvertTo(Tag<float>(), e), splat(-1.38629436F), hn::Mul(s, series));
}

// Turns the words (a, b) into the normals (r cos t, r sin t), in place. As |t| <= pi/2, Taylor
// series serve without the range reduction that is most of a library's sine.
inline void box_muller(std::uint32_t* a, std::uint32_t* b, Index count) {
  constexpr auto kTerms = inverse_factorials<12>();
  constexpr std::array kCos{1.0,       -kTerms[2],  kTerms[4], -kTerms[6],
                            kTerms[8], -kTerms[10], kTerms[12]};
  constexpr std::array kSin{1.0, -kTerms[3], kTerms[5], -kTerms[7], kTerms[9], -kTerms[11]};
  const Tag<float> d;
  const Tag<std::int32_t> integers;
  const Whole<std::uint32_t> v;
  const auto bits = [](Vec<float> x)
                        ICLAB_INLINE_LAMBDA { return hn::BitCast(Tag<std::uint32_t>(), x); };
  for (Index i = 0; i < count; i += kLanes<float>) {
    const Words word = v.load(a + i);
    const auto top = hn::ConvertTo(d, hn::BitCast(integers, hn::ShiftRight<1>(word)));
    const auto radius =
        hn::Sqrt(minus_twice_log(hn::Mul(hn::Add(top, splat(0.5F)), splat(kWordToUnit))));
    v.store(hn::Xor(bits(radius), hn::ShiftLeft<31>(word)), a + i);
  }
  for (Index i = 0; i < count; i += kLanes<float>) {
    const auto radius = hn::BitCast(d, v.load(a + i));
    const auto angle =
        hn::Mul(hn::ConvertTo(d, hn::BitCast(integers, v.load(b + i))), splat(kWordToAngle));
    const auto square = hn::Mul(angle, angle);
    v.store(bits(hn::Mul(radius, polynomial<float>(square, kCos))), a + i);
    v.store(bits(hn::Mul(hn::Mul(radius, angle), polynomial<float>(square, kSin))), b + i);
  }
}

template <class Out>
void fill_streams(const RandomStreams& streams, Index each, Out* out) {
  if (each == 0) return;
  const Whole<std::uint32_t> v;
  const Index per_stream = ceil_div(each, 4);
  CounterLanes counters(streams.first, per_stream);
  alignas(64) std::uint32_t even[2 * kCounters];
  alignas(64) std::uint32_t odd[2 * kCounters];
  alignas(64) std::uint32_t ordered[4 * kCounters];
  Index place = 0;  // in its stream, of the next word
  for (Index left = per_stream * streams.count; left > 0; left -= kCounters) {
    const Index count = std::min(left, kCounters);
    encrypt(counters, streams, count, even, odd, out);
    if constexpr (std::is_same_v<Out, float>) box_muller(even, odd, 2 * count);
    for (Index i = 0; i < 2 * count; i += kLanes<std::uint32_t>)
      hn::StoreInterleaved2(v.load(even + i), v.load(odd + i), Tag<std::uint32_t>(),
                            ordered + 2 * i);
    // The last counter of a stream may have words to spare.
    for (Index i = 0; i < 4 * count;) {
      const Index length = std::min(4 * count - i, each - place);
      std::memcpy(out, ordered + i, sizeof(Out) * length);
      out += length;
      i += round_up(length, 4);
      place = place + length == each ? 0 : place + length;
    }
  }
}

inline void random_words(const RandomStreams& streams, Index each, std::uint32_t* words) {
  fill_streams(streams, each, words);
}

inline void random_normals(const RandomStreams& streams, Index each, float* normals) {
  fill_streams(streams, each, normals);
}

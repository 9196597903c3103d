// Philox4x32-10 with one counter in each lane. What a stream holds does not depend on the width
// of a vector, or on the streams drawn beside it.

using Words = Vec<std::uint32_t>;

inline constexpr Index kCounters = 256;  // counters in flight: 4 KiB

struct Counters {
  alignas(64) std::uint32_t words[4][kCounters + 16];  // a vector may run past the last
};

HWY_INLINE void multiply_wide(Words x, std::uint32_t factor, Words& high, Words& low) {
  const Tag<std::uint32_t> d;
  const Tag<std::uint64_t> wide;
  const auto odd_lanes = hn::BitCast(d, hn::ShiftRight<32>(hn::BitCast(wide, x)));
  const auto even = hn::MulEven(x, splat(factor));
  const auto odd = hn::MulEven(odd_lanes, splat(factor));
  high = hn::OddEven(hn::BitCast(d, odd), hn::BitCast(d, hn::ShiftRight<32>(even)));
  low = hn::OddEven(hn::BitCast(d, hn::ShiftLeft<32>(odd)), hn::BitCast(d, even));
}

HWY_INLINE void philox_round(Words (&w)[4], std::uint32_t key0, std::uint32_t key1) {
  const Words mixed0 = hn::Xor(w[1], splat(key0));
  const Words mixed2 = hn::Xor(w[3], splat(key1));
  Words high0;
  Words high2;
  multiply_wide(w[0], kPhiloxMultiplier0, high0, w[3]);
  multiply_wide(w[2], kPhiloxMultiplier1, high2, w[1]);
  w[0] = hn::Xor(high2, mixed0);
  w[2] = hn::Xor(high0, mixed2);
}

// Two rounds at a time over all the counters, whose multiplications are independent and so overlap.
// Meanwhile the place for the results, which is seldom in the cache, is fetched.
inline void encrypt(Counters& counters, Index count, std::uint64_t key, const void* destination) {
  const auto* to_fetch = static_cast<const char*>(destination);
  const Whole<std::uint32_t> v;
  auto key0 = static_cast<std::uint32_t>(key);
  auto key1 = static_cast<std::uint32_t>(key >> 32);
  auto& c = counters.words;
  for (int round = 0; round < kPhiloxRounds; round += 2) {
    for (Index i = 0; i < count; i += kLanes<std::uint32_t>) {
      Words w[4] = {v.load(c[0] + i), v.load(c[1] + i), v.load(c[2] + i), v.load(c[3] + i)};
      __builtin_prefetch(to_fetch, 1);
      to_fetch += sizeof(w) / (kPhiloxRounds / 2);
      philox_round(w, key0, key1);
      philox_round(w, key0 + kPhiloxKeyStep0, key1 + kPhiloxKeyStep1);
      for (int word = 0; word < 4; ++word) v.store(w[word], c[word] + i);
    }
    key0 += 2 * kPhiloxKeyStep0;
    key1 += 2 * kPhiloxKeyStep1;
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

// A place in the sequence of all counters of all streams.
struct CounterCursor {
  Index stream = 0;
  Index position = 0;

  // Calls visit(offset, length) for each run of one stream among the next `count` counters.
  template <class Visit>
  HWY_INLINE void advance(Index count, Index per_stream, const Visit& visit) {
    for (Index offset = 0; offset < count;) {
      const Index length = std::min(count - offset, per_stream - position);
      visit(offset, length);
      offset += length;
      position += length;
      if (position == per_stream) *this = {stream + 1, 0};
    }
  }
};

template <class Out>
void fill_streams(const RandomStreams& streams, Index each, Out* out) {
  const Whole<std::uint32_t> v;
  const Index per_stream = ceil_div(each, 4);
  const Words lane_numbers = hn::Iota(Tag<std::uint32_t>(), 0);
  Counters counters{};
  auto& c = counters.words;
  alignas(64) std::uint32_t ordered[4 * kCounters];
  CounterCursor in;
  CounterCursor done;
  for (Index left = per_stream * streams.count; left > 0; left -= kCounters) {
    const Index count = std::min(left, kCounters);
    std::fill_n(c[1], count, streams.purpose);
    in.advance(count, per_stream, [&](Index offset, Index length) ICLAB_INLINE_LAMBDA {
      const Index stream = streams.first + in.stream;
      for (Index i = 0; i < length; i += kLanes<std::uint32_t>) {
        const auto position = splat(static_cast<std::uint32_t>(in.position + i));
        v.store(hn::Add(position, lane_numbers), c[0] + offset + i);
        v.store(splat(static_cast<std::uint32_t>(stream)), c[2] + offset + i);
        v.store(splat(static_cast<std::uint32_t>(stream >> 32)), c[3] + offset + i);
      }
    });
    encrypt(counters, count, streams.key, out + done.stream * each + 4 * done.position);
    if constexpr (std::is_same_v<Out, float>) {
      box_muller(c[0], c[1], count);
      box_muller(c[2], c[3], count);
    }
    for (Index i = 0; i < count; i += kLanes<std::uint32_t>) {
      hn::StoreInterleaved4(v.load(c[0] + i), v.load(c[1] + i), v.load(c[2] + i), v.load(c[3] + i),
                            Tag<std::uint32_t>(), ordered + 4 * i);
    }
    done.advance(count, per_stream, [&](Index offset, Index length) {
      std::memcpy(out + done.stream * each + 4 * done.position, ordered + 4 * offset,
                  sizeof(Out) * std::min(4 * length, each - 4 * done.position));
    });
  }
}

inline void random_words(const RandomStreams& streams, Index each, std::uint32_t* words) {
  fill_streams(streams, each, words);
}

inline void random_normals(const RandomStreams& streams, Index each, float* normals) {
  fill_streams(streams, each, normals);
}

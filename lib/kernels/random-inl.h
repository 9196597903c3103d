// Philox4x32-10 with one counter in each lane. What a stream holds does not depend on the width
// of a vector, or on the streams drawn beside it.

using Words = Vec<std::uint32_t>;

inline constexpr Index kCounters = 256;  // counters in flight: 4 KiB, a multiple of two vectors

struct Counters {
  alignas(64) std::uint32_t words[4][kCounters];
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

// Round by round over all the counters, whose multiplications are independent and so overlap.
inline void encrypt(Counters& counters, Index count, std::uint64_t key) {
  const Whole<std::uint32_t> v;
  auto key0 = static_cast<std::uint32_t>(key);
  auto key1 = static_cast<std::uint32_t>(key >> 32);
  auto& c = counters.words;
  for (int round = 0; round < kPhiloxRounds; ++round) {
    for (Index i = 0; i < count; i += kLanes<std::uint32_t>) {
      Words high0;
      Words low0;
      Words high1;
      Words low1;
      multiply_wide(v.load(c[0] + i), kPhiloxMultiplier0, high0, low0);
      multiply_wide(v.load(c[2] + i), kPhiloxMultiplier1, high1, low1);
      v.store(hn::Xor(hn::Xor(high1, v.load(c[1] + i)), splat(key0)), c[0] + i);
      v.store(hn::Xor(hn::Xor(high0, v.load(c[3] + i)), splat(key1)), c[2] + i);
      v.store(low1, c[1] + i);
      v.store(low0, c[3] + i);
    }
    key0 += kPhiloxKeyStep0;
    key1 += kPhiloxKeyStep1;
  }
}

// Turns the words (a, b) into the normals (r cos t, r sin t), in place.
inline void box_muller(std::uint32_t* a, std::uint32_t* b, Index count) {
  const Tag<float> d;
  const Tag<std::int32_t> integers;
  const Whole<std::uint32_t> v;
  const auto store = [&](Vec<float> normal, std::uint32_t* to) ICLAB_INLINE_LAMBDA {
    v.store(hn::BitCast(Tag<std::uint32_t>(), normal), to);
  };
  for (Index i = 0; i < count; i += kLanes<float>) {
    const auto top = hn::ConvertTo(d, hn::BitCast(integers, hn::ShiftRight<1>(v.load(a + i))));
    const auto unit = hn::Mul(hn::Add(top, splat(0.5F)), splat(kWordToUnit));
    store(hn::Sqrt(hn::Mul(splat(-2.0F), hn::Log(d, unit))), a + i);
  }
  for (Index i = 0; i < count; i += kLanes<float>) {
    const auto radius = hn::BitCast(d, v.load(a + i));
    const auto angle =
        hn::Mul(hn::ConvertTo(d, hn::BitCast(integers, v.load(b + i))), splat(kWordToAngle));
    store(hn::Mul(radius, hn::Cos(d, angle)), a + i);
    store(hn::Mul(radius, hn::Sin(d, angle)), b + i);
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
      for_vectors<std::uint32_t>(length, [&](Index i, auto part) ICLAB_INLINE_LAMBDA {
        const auto position = static_cast<std::uint32_t>(in.position + i);
        part.store(hn::Iota(Tag<std::uint32_t>(), position), c[0] + offset + i);
        part.store(splat(static_cast<std::uint32_t>(stream)), c[2] + offset + i);
        part.store(splat(static_cast<std::uint32_t>(stream >> 32)), c[3] + offset + i);
      });
    });
    encrypt(counters, count, streams.key);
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

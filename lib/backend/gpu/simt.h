#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "backend/address.h"
#include "backend/operations/rows.h"

// All that a kernel may ask of the machine. Under nvcc that is the GPU, and otherwise the emulator.
//
// A kernel is a struct of arguments. `count()` says how many threads it needs, and `run(gpu, i)` is
// the work of thread i. If it sets kByWarp, it counts warps and has `run(gpu, i, lane)`, and all 32
// lanes must reach every shuffle. There is no shared memory, barrier or atomic, so sums repeat
// exactly.
namespace iclab::gpu {

inline constexpr int kWarp = 32;

template <class Kernel>
concept WarpKernel = Kernel::kByWarp;

#ifdef __CUDACC__
#define ON_GPU __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define ON_16_BYTES alignas(16)

ON_GPU void require_16_bytes(const void* /*address*/) {}  // the hardware does

template <class U>
ON_GPU U* reachable(U* address) {
  return address;
}
template <class U>
ON_GPU U from_lane_xor(U x, int mask) {
  return __shfl_xor_sync(~0U, x, mask);
}
ON_GPU float fast_exp(float x) { return __expf(x); }

ON_GPU void mma_tf32(float (&c)[4], const float (&a)[4], const float (&b)[2]) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
      " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(__float_as_uint(a[0])), "r"(__float_as_uint(a[1])), "r"(__float_as_uint(a[2])),
        "r"(__float_as_uint(a[3])), "r"(__float_as_uint(b[0])), "r"(__float_as_uint(b[1])));
}
#else
#define ON_GPU inline
#define UNROLL
#define ON_16_BYTES  // GCC would move an aligned load ahead of the test that guards it

inline void require_16_bytes(const void* address) {
  if (reinterpret_cast<std::uintptr_t>(address) % 16 != 0) __builtin_trap();
}

// The emulator hands out addresses with a bit set that no host address has, so the host faults on
// them. Only its kernels and copies flip that bit back.
template <class U>
U* reachable(U* address) {
  constexpr std::uintptr_t kDeviceBit = std::uintptr_t{1} << 55;
  if (address == nullptr) return nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<U*>(reinterpret_cast<std::uintptr_t>(address) ^ kDeviceBit);
}

// The x of the lane whose number is this one's xor the mask.
double exchange_with_lane(double x, int mask);
template <class U>
U from_lane_xor(U x, int mask) {
  return static_cast<U>(exchange_with_lane(x, mask));
}
inline float fast_exp(float x) { return std::exp(x); }

// c [16, 8] += a [16, 8] b [8, 8] over a warp, on the top 19 bits of a and b. With g = lane / 4 and
// t = lane % 4, a lane holds
//   a: (g, t) (g + 8, t) (g, t + 4) (g + 8, t + 4)      b: (t, g) (t + 4, g)
//   c: (g, 2t) (g, 2t + 1) (g + 8, 2t) (g + 8, 2t + 1)
void mma_tf32(float (&c)[4], const float (&a)[4], const float (&b)[2]);
#endif

// Gives a kernel the memory behind a buffer, in the number type T.
template <class T>
struct Gpu {
  ON_GPU T* operator()(Output buffer) const { return reachable(address_of<T>(buffer)); }
  ON_GPU const T* operator()(Input buffer) const { return reachable(address_of<const T>(buffer)); }
  template <class U>
  ON_GPU U* operator()(Buffer<U> buffer) const {
    return reachable(address_of<U>(buffer));
  }
  template <class U>
  ON_GPU const U* operator()(DeviceSpan<U> array) const {
    return (*this)(array.items);
  }
  template <class U>
  ON_GPU auto& operator()(MatrixView<U> x, Index i, Index j) const {
    return (*this)(x.data)[i * x.row + j * x.col];
  }
};

// Over each group of `Lanes` neighbouring lanes. Every lane gets the same bits.
template <int Lanes = kWarp, class U>
ON_GPU U sum_of_lanes(U x) {
  UNROLL
  for (int mask = Lanes / 2; mask > 0; mask /= 2) x += from_lane_xor(x, mask);
  return x;
}
template <int Lanes = kWarp, class U>
ON_GPU U max_of_lanes(U x) {
  UNROLL
  for (int mask = Lanes / 2; mask > 0; mask /= 2) x = std::max(x, from_lane_xor(x, mask));
  return x;
}

template <class T>
ON_GPU void set_or_add(T& to, T value, bool accumulates) {
  to = accumulates ? to + value : value;
}

// The last of some ascending items whose member `Start` is at most `place`.
template <auto Start, class Item>
ON_GPU Item item_holding(const Item* items, Index count, Index place) {
  while (count > 1) {
    const Index half = count / 2;
    if (items[half].*Start <= place) items += half;
    count -= half;
  }
  return *items;
}

// Four neighbouring numbers, which move in one instruction where they are aligned.
template <class T>
struct ON_16_BYTES Four {
  T at[4];
};

template <class T>
ON_GPU auto& four_at(T* first) {
  using Numbers = Four<std::remove_const_t<T>>;
  require_16_bytes(first);
  return *reinterpret_cast<std::conditional_t<std::is_const_v<T>, const Numbers, Numbers>*>(first);
}

#define FOR_FOUR(i) UNROLL for (int i = 0; (i) < 4; ++(i))

template <class T>
ON_GPU bool is_whole_four(const T* first, Index existing) {
  return existing >= 4 && reinterpret_cast<std::uintptr_t>(first) % 16 == 0;
}

// Only the first `existing` of the four are read, and the others are 0.
template <class T>
ON_GPU Four<T> load_four(const T* first, Index existing) {
  if (is_whole_four(first, existing)) return four_at(first);
  Four<T> x{};
  FOR_FOUR(i) if (i < existing) x.at[i] = first[i];
  return x;
}

template <class T>
ON_GPU void store_four(T* first, Index existing, const Four<T>& x) {
  if (is_whole_four(first, existing)) {
    four_at(first) = x;
  } else {
    FOR_FOUR(i) if (i < existing) first[i] = x.at[i];
  }
}

}  // namespace iclab::gpu

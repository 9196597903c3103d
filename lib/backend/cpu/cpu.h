#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "backend/address.h"
#include "backend/operations.h"
#include "core/arena.h"
#include "core/thread_pool.h"
#include "math/simd/kernels.h"

namespace iclab::cpu {

// What the CPU's operations work with, in the number type T.
template <class T>
struct Cpu {
  const Kernels<T>& math;
  const Arena& scratch;
  ThreadPool* helpers;  // may be null

  // The memory behind a buffer.
  T* operator()(Output buffer) const { return address_of<T>(buffer); }
  const T* operator()(Input buffer) const { return address_of<const T>(buffer); }
  template <class U>
  U* operator()(Buffer<U> buffer) const {
    return address_of<U>(buffer);
  }
  template <class U>
  std::span<const U> operator()(DeviceSpan<U> array) const {
    return {(*this)(array.items), static_cast<std::size_t>(array.count)};
  }
  Strided<T> operator()(MatrixView<Real> x) const { return {(*this)(x.data), x.row, x.col}; }
  Strided<const T> operator()(MatrixView<const Real> x) const {
    return {(*this)(x.data), x.row, x.col};
  }

  // Calls work(first, count) for parts that cover `items`, each of about `size` numbers. Threads
  // split an output and never a sum, so the result is the same for any number of them.
  template <class Work>
  void in_parts(Index items, Index size, const Work& work) const {
    constexpr Index kSmallestPart = Index{1} << 16;  // a smaller one is done before a thread wakes
    const Index parts =
        helpers ? std::min({helpers->size(), items, items * size / kSmallestPart}) : 1;
    if (parts <= 1) return work(0, items);
    helpers->run(parts, [&](Index part, Index /*thread*/) {
      work(items * part / parts, items * (part + 1) / parts - items * part / parts);
    });
  }

  // For work(first, count, sums) that also adds each item to some sums, of `size` numbers each.
  // Where that is worth sharing, blocks of a fixed size have their own, which are added in order.
  template <std::size_t N, class Work>
  void in_summed_blocks(Index items, Index size, std::array<T*, N> sums, const Work& work) const {
    constexpr Index kBlockNumbers = Index{1} << 14;
    const Index block = ceil_div(kBlockNumbers, size);
    const Index blocks = ceil_div(items, block);
    if (blocks <= 16) return work(0, items, sums);
    std::vector<T> partial(N * blocks * size);
    in_parts(blocks, 4 * block * size, [&](Index first, Index count) {
      for (Index b = first; b < first + count; ++b) {
        std::array<T*, N> own;
        for (std::size_t k = 0; k < N; ++k) own[k] = &partial[(k * blocks + b) * size];
        work(b * block, std::min(block, items - b * block), own);
      }
    });
    for (std::size_t k = 0; k < N; ++k)
      math.add_column_sums(blocks, size, &partial[k * blocks * size], sums[k]);
  }

  // Asks for numbers that may have left the cache, before an operation reads them.
  void prefetch(Input numbers, Index count) const {
    scratch.prefetch((*this)(numbers), count * Index{sizeof(T)});
  }
};

// Runs an operation on the memory that its buffers name.
void execute(Precision precision, const Arena& scratch, ThreadPool* helpers,
             const Operation& operation);

}  // namespace iclab::cpu

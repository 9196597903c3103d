// Prints the float32 operations per second of back-to-back fused multiply-adds on every thread.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peak_flops.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace iclab::HWY_NAMESPACE {

// Returns the operations done. Twelve independent sums hide the latency on every target.
double burn(Index rounds, float* sink) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr int kSums = 12;
  const hn::ScalableTag<float> d;
  const auto factor = hn::Set(d, *sink);
  hn::Vec<decltype(d)> sums[kSums];
  for (int i = 0; i < kSums; ++i) sums[i] = hn::Set(d, static_cast<float>(i));
  for (Index round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  for (const auto& sum : sums) *sink += hn::GetLane(sum);
  return 2.0 * kSums * static_cast<double>(hn::Lanes(d) * rounds);
}

}  // namespace iclab::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace iclab {
namespace {

HWY_EXPORT(burn);

double peak_flops() {
  using Clock = std::chrono::steady_clock;
  ThreadPool pool(available_threads());
  double best = 0;
  for (int trial = 0; trial < 10; ++trial) {
    std::vector<float> sinks(pool.size(), 0.5F);
    std::vector<double> operations(pool.size());
    const auto start = Clock::now();
    pool.run(pool.size(), [&](Index job, Index /*thread*/) {
      operations[job] = HWY_DYNAMIC_DISPATCH(burn)(30000000, &sinks[job]);
    });
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    best = std::max(best, operations[0] * static_cast<double>(pool.size()) / seconds);
  }
  return best;
}

}  // namespace
}  // namespace iclab

int main() { std::printf("%.4g\n", iclab::peak_flops()); }
#endif

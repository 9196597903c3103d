#include "core/thread_pool.h"

#include <sched.h>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

#include "core/signals.h"

namespace iclab {
namespace {

// Denormal operands are up to a hundred times slower, and decayed Adam moments are full of them.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(control()) { set_control(saved_ | kFlushBits); }
  ~FlushDenormals() { set_control(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t kFlushBits = 0x8040;  // MXCSR's FTZ and DAZ
  static std::uint64_t control() { return _mm_getcsr(); }
  static void set_control(std::uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kFlushBits = 1 << 24;  // FPCR's FZ
  static std::uint64_t control() {
    std::uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_control(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  static constexpr std::uint64_t kFlushBits = 0;
  static std::uint64_t control() { return 0; }
  static void set_control(std::uint64_t /*bits*/) {}
#endif
  std::uint64_t saved_;
};

// Spins for about the serial part of a training step, which is shorter than a wake-up, and then
// sleeps. The spin yields, so the process that feeds the pipe gets the core when it needs it.
template <class Ready>
int await(const std::atomic<int>& counter, Ready ready) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kSpin(300);
  const auto deadline = Clock::now() + kSpin;
  for (;;) {
    const int value = counter.load(std::memory_order_acquire);
    if (ready(value)) return value;
    if (Clock::now() < deadline) {
      std::this_thread::yield();
    } else {
      counter.wait(value);
    }
  }
}

}  // namespace

Index available_threads() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0) return CPU_COUNT(&cpus);
  return std::max(1U, std::thread::hardware_concurrency());
}

void wake_without_preempting() {
  const sched_param no_priority{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &no_priority);
}

ThreadPool::ThreadPool(Index threads) : size_(std::max<Index>(1, threads)) {
  try {
    for (Index thread = 1; thread < threads; ++thread) {
      helpers_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  unclaimed_ = -1;
  unclaimed_.notify_all();
  for (auto& helper : helpers_) helper.join();
}

void ThreadPool::serve(Index thread) {
  block_signals_in_this_thread();
  const FlushDenormals flush;
  while (await(unclaimed_, [](int left) { return left != 0; }) > 0) claim_jobs(thread);
}

void ThreadPool::run_job(Index index, Index thread) {
  try {
    call_(job_, index, thread);
  } catch (...) {
    const std::lock_guard lock(failure_mutex_);
    if (!failure_ || index < failed_index_) {
      failure_ = std::current_exception();
      failed_index_ = index;
    }
  }
}

void ThreadPool::claim_jobs(Index thread) {
  // A claim keeps the caller waiting, so job_ and count_ stay valid until it is finished.
  for (int left = unclaimed_; left > 0;) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    run_job(count_ - left, thread);
    if (--unfinished_ == 0) unfinished_.notify_one();
    left = unclaimed_;
  }
}

void ThreadPool::run_timed(Index count, const void* job, Call call) {
  using Clock = std::chrono::steady_clock;
  double longest = 0;
  for (Index index = 0; index < count; ++index) {
    const auto start = Clock::now();
    call(job, index, 0);
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    times_->total += seconds;
    longest = std::max(longest, seconds);
  }
  times_->longest += longest;
}

void ThreadPool::run_erased(Index count, const void* job, Call call) {
  const FlushDenormals flush;
  if (count > 1 && times_ != nullptr) return run_timed(count, job, call);
  if (count <= 1 || helpers_.empty()) {
    for (Index index = 0; index < count; ++index) call(job, index, 0);
    return;
  }
  job_ = job;
  call_ = call;
  count_ = count;
  unfinished_ = static_cast<int>(count);
  unclaimed_ = static_cast<int>(count);
  unclaimed_.notify_all();
  claim_jobs(0);
  await(unfinished_, [](int left) { return left == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace iclab

#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/index.h"

namespace iclab {

// The CPUs that this process may use.
Index available_threads();

// Stops this process from pre-empting others whenever its pipe's reader wakes it, which suits the
// first stage of a pipeline. Its share of the CPU stays the same, as does a policy set with chrt.
void wake_without_preempting();

// Of the jobs that could have run side by side.
struct JobTimes {
  double total = 0;    // seconds
  double longest = 0;  // the sum over the calls of each one's longest job
};

// Runs numbered jobs on the calling thread and its helpers. Jobs are claimed one at a time, so a
// helper that lost its core to another stage of the pipeline holds nobody up between jobs.
// Denormals are flushed to zero inside every job, whichever thread runs it.
class ThreadPool {
 public:
  explicit ThreadPool(Index threads);
  // To measure a critical path without the cores: it claims that size, but runs the jobs in turn
  // and times them.
  ThreadPool(Index threads, JobTimes& times) : size_(threads), times_(&times) {}
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  Index size() const { return size_; }

  // Calls job(index, thread) for each index below `count`, with thread < size(), and waits.
  // If jobs throw, the exception of the lowest index is rethrown.
  template <class Job>
  void run(Index count, const Job& job) {
    run_erased(count, &job, [](const void* erased, Index index, Index thread) {
      (*static_cast<const Job*>(erased))(index, thread);
    });
  }

 private:
  using Call = void (*)(const void*, Index, Index);
  void run_erased(Index count, const void* job, Call call);
  void run_timed(Index count, const void* job, Call call);
  void run_job(Index index, Index thread);
  void claim_jobs(Index thread);
  void serve(Index thread);
  void stop();

  Index size_;
  JobTimes* times_ = nullptr;
  std::vector<std::thread> helpers_;
  const void* job_ = nullptr;
  Call call_ = nullptr;
  Index count_ = 0;
  // 32 bits, so that waiting on them is a plain futex.
  alignas(64) std::atomic<int> unclaimed_{0};  // -1 ends the helpers
  alignas(64) std::atomic<int> unfinished_{0};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  Index failed_index_ = 0;
};

}  // namespace iclab

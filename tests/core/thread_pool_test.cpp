#include "core/thread_pool.h"

#include <doctest/doctest.h>
#include <sched.h>

#include <optional>

#include "core/error.h"

namespace iclab::test {
namespace {

TEST_CASE("the pool runs every job once") {
  for (const Index threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    std::vector<int> runs(40);
    for (Index round = 0; round < 2000; ++round) {
      pool.run(round % 40 + 1,
               [&](Index job, Index thread) { runs[job] += thread < threads ? 1 : 0; });
    }
    for (int job = 0; job < 40; ++job) CHECK(runs[job] == 50 * (40 - job));
  }
}

TEST_CASE("the pool reports the first failing job and stays usable") {
  ThreadPool pool(3);
  for (int round = 0; round < 20; ++round) {
    const auto fail_from_7 = [](Index job, Index /*thread*/) {
      if (job >= 7) throw UsageError("job {}.", job);
    };
    CHECK_THROWS_WITH(pool.run(30, fail_from_7), "job 7.");
  }
}

// In a thread of its own, since a policy lasts. Nothing where the kernel refuses `policy`.
std::optional<int> policy_after_waking(int policy) {
  std::optional<int> after;
  std::thread([&] {
    const sched_param no_priority{};
    if (sched_setscheduler(0, policy, &no_priority) != 0) return;
    wake_without_preempting();
    after = sched_getscheduler(0);
  }).join();
  return after;
}

TEST_CASE("waking without preempting replaces only the default policy" *
          doctest::skip(!policy_after_waking(SCHED_BATCH))) {
  CHECK(policy_after_waking(SCHED_OTHER) == SCHED_BATCH);
  CHECK(policy_after_waking(SCHED_IDLE) == SCHED_IDLE);
}

}  // namespace
}  // namespace iclab::test

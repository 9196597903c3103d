#include "backend/gpu/launch.h"

#include <array>
#include <bit>

#include "backend/gpu/fields.h"
#include "backend/gpu/multiply.h"

namespace iclab::gpu {
namespace {

template <class Visit>
void for_each_argument(const Launch& launch, const Visit& visit) {
  std::visit([&](const auto& kernel) { for_each_leaf(kernel, visit); }, launch.kernel);
}

struct SignatureWriter {
  Signature& words;

  template <class U>
  void operator()(Buffer<U> buffer) const {
    words.push_back(reinterpret_cast<std::uintptr_t>(place_of(buffer).allocation));
    words.push_back(place_of(buffer).offset);
  }
  void operator()(double number) const { words.push_back(std::bit_cast<std::uint64_t>(number)); }
  template <class Whole>
  void operator()(Whole number) const {
    static_assert(std::is_integral_v<Whole> || std::is_enum_v<Whole>);
    words.push_back(static_cast<std::uint64_t>(number));
  }
};

struct Access {
  Extent extent;
  bool writes;

  bool conflicts_with(const Access& other) const {
    return (writes || other.writes) && extent.allocation == other.extent.allocation &&
           extent.first < other.extent.end && other.extent.first < extent.end;
  }
};

// A buffer that is not const counts as written.
struct AccessLister {
  std::vector<Access>& accesses;
  Extent target;

  template <class U>
  void operator()(Buffer<U> buffer) const {
    const void* const allocation = place_of(buffer).allocation;
    if (allocation == nullptr) return;
    accesses.push_back(
        {allocation == target.allocation ? target : Extent{allocation}, !std::is_const_v<U>});
  }
  template <class Number>
  void operator()(Number /*unused*/) const {}
};

class StreamOrder {
 public:
  explicit StreamOrder(Runtime& runtime) : runtime_(runtime) {}

  // Makes the launch's stream wait for whatever it must.
  void admit(const Launch& launch) {
    if (launch.follows_rewind) join();
    const auto own = static_cast<int>(launch.stream);
    std::vector<Access> accesses;
    for_each_argument(launch, AccessLister{accesses, launch.target});
    if (!std::exchange(is_forked_[own], true) && own != kMain) order(kMain, own);
    for (int other = 0; other < kStreams; ++other) {
      if (other == own) continue;
      if (conflict(accesses, unseen_[other][own])) order(other, own);
      unseen_[own][other].insert(unseen_[own][other].end(), accesses.begin(), accesses.end());
    }
  }

  void join() {
    for (int side = kMain + 1; side < kStreams; ++side) {
      if (is_forked_[side]) order(side, kMain);
    }
    is_forked_ = {};
    unseen_ = {};
  }

 private:
  static constexpr auto kMain = static_cast<int>(Stream::main);

  static bool conflict(const std::vector<Access>& some, const std::vector<Access>& others) {
    return std::ranges::find_first_of(some, others, &Access::conflicts_with) != some.end();
  }

  void order(int first, int second) {
    runtime_.order(static_cast<Stream>(first), static_cast<Stream>(second));
    unseen_[first][second].clear();
  }

  Runtime& runtime_;
  std::array<bool, kStreams> is_forked_{};
  // [a][b]: what stream a has touched since b last waited for it.
  std::array<std::array<std::vector<Access>, kStreams>, kStreams> unseen_;
};

}  // namespace

Signature signature_of(std::span<const Launch> launches) {
  Signature words;
  const SignatureWriter write{words};
  for (const Launch& launch : launches) {
    write(launch.kernel.index());
    write(launch.precision);
    write(launch.may_use_tf32);
    write(launch.stream);
    write(launch.follows_rewind);
    for_each_argument(launch, write);
  }
  return words;
}

void issue(Runtime& runtime, std::span<const Launch> launches) {
  StreamOrder streams(runtime);
  for (const Launch& launch : launches) {
    streams.admit(launch);
    if (!multiply_by_library(runtime, launch))
      runtime.launch(launch.stream, launch.precision, launch.kernel);
  }
  streams.join();
}

}  // namespace iclab::gpu

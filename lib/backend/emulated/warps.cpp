// A warp is 32 fibres, which meet at each shuffle and each matrix instruction.
#include "backend/emulated/warps.h"

#include <array>
#include <boost/context/fiber.hpp>
#include <functional>
#include <vector>

#include "backend/emulated/fault.h"

namespace iclab::emulated {
namespace {

namespace context = boost::context;
using gpu::kWarp;

// What a lane brings to a meeting.
struct Offer {
  static constexpr int kMatrixInstruction = -1;
  static constexpr int kEndOfWarp = -2;

  int instruction;  // for a shuffle, its mask
  double number = 0;
  std::array<float, 4> a{};
  std::array<float, 2> b{};
};
using Offers = std::array<Offer, kWarp>;

class Warp {
 public:
  using Body = std::function<void(Index warp, Index lane)>;

  void run(Index warps, const Body& body) {
    std::array<context::fiber, kWarp> lanes;
    for (int lane = 0; lane < kWarp; ++lane) {
      lanes[lane] = {std::allocator_arg, Stack{&stacks_[(lane + 1) * kStackBytes - 1] + 1},
                     [&, lane](context::fiber&& scheduler) {
                       schedulers_[lane] = std::move(scheduler);
                       for (Index warp = warps; warp-- > 0; meet({Offer::kEndOfWarp}))
                         body(warp, lane);
                       return std::move(schedulers_[lane]);
                     }};
    }
    for (; lanes[0]; round_ ^= 1) {
      for (lane_ = 0; lane_ < kWarp; ++lane_) lanes[lane_] = std::move(lanes[lane_]).resume();
      for (const Offer& offer : offers_[round_]) {
        require(!lanes[0] || offer.instruction == offers_[round_][0].instruction,
                "the lanes of a warp must reach the same shuffles");
      }
    }
  }

  // Returns once every lane has made its offer.
  const Offers& meet(const Offer& offer) {
    const int lane = lane_;
    require(lane < kWarp, "only a kernel with kByWarp may shuffle");
    Offers& offers = offers_[round_];
    offers[lane] = offer;
    schedulers_[lane] = std::move(schedulers_[lane]).resume();
    return offers;
  }
  int lane() const { return lane_; }

 private:
  // Not a multiple of the page size, so that the lanes' stacks do not share cache sets.
  static constexpr std::size_t kStackBytes = (std::size_t{1} << 16) + 1024 + 64;
  struct Stack {
    std::byte* top;
    context::stack_context allocate() const { return {kStackBytes, top}; }
    void deallocate(context::stack_context& /*unused*/) const {}
  };

  std::vector<std::byte> stacks_ = std::vector<std::byte>(kWarp * kStackBytes);
  std::array<context::fiber, kWarp> schedulers_;
  std::array<Offers, 2> offers_{};  // an earlier lane may be one meeting ahead
  int round_ = 0;
  int lane_ = kWarp;
};

// It is never destroyed, since kernels may still run while the program exits.
Warp& warp() {
  thread_local Warp& own = *new Warp;
  return own;
}

float top_19_bits(float x) {
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) & ~0x1fffU);
}

}  // namespace

void run_kernel(const gpu::Kernel& kernel, Precision precision) {
  gpu::visit_kernel(kernel, precision, []<class Typed>(const Typed& typed, auto memory) {
    if constexpr (gpu::WarpKernel<Typed>) {
      warp().run(typed.count(), [&](Index number, Index lane) { typed.run(memory, number, lane); });
    } else {
      for (Index thread = typed.count(); thread-- > 0;) typed.run(memory, thread);
    }
  });
}

}  // namespace iclab::emulated

namespace iclab::gpu {

double exchange_with_lane(double x, int mask) {
  emulated::Warp& warp = emulated::warp();
  const int other = warp.lane() ^ mask;
  return warp.meet({.instruction = mask, .number = x})[other].number;
}

void mma_tf32(float (&c)[4], const float (&a)[4], const float (&b)[2]) {
  using emulated::top_19_bits;
  emulated::Warp& warp = emulated::warp();
  const int g = warp.lane() / 4;
  const int t = warp.lane() % 4;
  const emulated::Offers& lanes =
      warp.meet({.instruction = emulated::Offer::kMatrixInstruction,
                 .a = {top_19_bits(a[0]), top_19_bits(a[1]), top_19_bits(a[2]), top_19_bits(a[3])},
                 .b = {top_19_bits(b[0]), top_19_bits(b[1])}});
  for (int e = 0; e < 4; ++e) {
    for (int k = 0; k < 8; ++k)
      c[e] +=
          lanes[4 * g + k % 4].a[e / 2 + k / 4 * 2] * lanes[4 * (2 * t + e % 2) + k % 4].b[k / 4];
  }
}

}  // namespace iclab::gpu

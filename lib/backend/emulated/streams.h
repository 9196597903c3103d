#pragma once

#include <array>
#include <deque>
#include <functional>

#include "backend/gpu/runtime.h"

namespace iclab::emulated {

// Nothing runs until the host waits for it. The side streams then run as late as their waits allow,
// or as early, by turns. So a missing wait in either direction gives a wrong result.
class Streams {
 public:
  using Work = std::function<void()>;

  void add(gpu::Stream stream, Work work) {
    lines_[number_of(stream)].waiting.push_back({std::move(work)});
  }
  void order(gpu::Stream first, gpu::Stream second) {
    lines_[number_of(second)].waiting.push_back(
        {{}, number_of(first), lines_[number_of(first)].issued()});
  }
  // From this point of the main stream on, the side streams take their other turn.
  void change_turn() {
    add(gpu::Stream::main, [this] { sides_run_early_ = !sides_run_early_; });
  }

  Index mark() const { return lines_[kMain].issued(); }
  void wait(Index mark) { run_until(kMain, mark); }
  bool is_idle() const {
    return std::ranges::all_of(lines_, [](const Line& line) { return line.waiting.empty(); });
  }

 private:
  static constexpr int kMain = 0;
  static int number_of(gpu::Stream stream) { return static_cast<int>(stream); }

  // Work, or else a wait until another stream has done so many items.
  struct Item {
    Work work;
    int other = 0;
    Index count = 0;
  };
  struct Line {
    std::deque<Item> waiting;
    Index done = 0;
    Index issued() const { return done + std::ssize(waiting); }
  };

  void run_next(int stream) {
    Line& line = lines_[stream];
    const Item& item = line.waiting.front();
    item.work ? item.work() : run_until(item.other, item.count);
    line.waiting.pop_front();
    ++line.done;
  }

  bool is_ready(const Line& line) const {
    return !line.waiting.empty() &&
           lines_[line.waiting.front().other].done >= line.waiting.front().count;
  }

  void run_until(int stream, Index count) {
    while (lines_[stream].done < count) {
      for (int side = kMain + 1; stream == kMain && sides_run_early_ && side < gpu::kStreams;
           ++side) {
        while (is_ready(lines_[side])) run_next(side);
      }
      run_next(stream);
    }
  }

  std::array<Line, gpu::kStreams> lines_;
  bool sides_run_early_ = false;
};

}  // namespace iclab::emulated

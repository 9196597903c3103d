#include "cli/progress_bar.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace iclab {
namespace {

constexpr std::chrono::milliseconds kFirstDraw(500);
constexpr std::chrono::milliseconds kRedraw(200);
constexpr Index kBarWidth = 20;

std::string clock_text(double seconds) {
  const auto whole = static_cast<Index>(std::min(seconds, 1e9)) + 1;
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(std::string tool)
    : tool_(std::move(tool)), is_enabled_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::update(std::string_view unit, Index done, Index total,
                         std::optional<double> loss) {
  if (!is_enabled_) return;
  const auto now = Clock::now();
  if (unit != unit_ || done <= last_done_) {  // other work has begun
    unit_ = unit;
    first_done_ = done;
    started_ = now;
    next_draw_ = now + kFirstDraw;
  }
  last_done_ = done;
  loss_sum_ += loss.value_or(0);
  loss_count_ += 1;
  if (now < next_draw_) return;
  next_draw_ = now + kRedraw;

  std::string line = fmt::format("{} {} {}", tool_, done, unit);
  if (total >= done && total > 0) {
    const double each = std::chrono::duration<double>(now - started_).count() /
                        static_cast<double>(done - first_done_);
    const auto filled = static_cast<std::size_t>(kBarWidth * done / total);
    line = fmt::format("{} [{:<{}}] {}/{} {}, {} left", tool_, std::string(filled, '#'), kBarWidth,
                       done, total, unit, clock_text(each * static_cast<double>(total - done)));
  }
  if (loss) line += fmt::format(", loss {:.4g}", loss_sum_ / loss_count_);
  loss_sum_ = loss_count_ = 0;
  std::fputs(("\r" + line.substr(0, terminal_width() - 1) + "\033[K").c_str(), stderr);
  is_shown_ = true;
}

void ProgressBar::erase() {
  if (is_shown_) std::fputs("\r\033[K", stderr);
  is_shown_ = false;
}

}  // namespace iclab

#pragma once

#include <chrono>
#include <string>

#include "core/progress.h"

namespace iclab {

// A bar with the time left, on stderr if that is a terminal. Short work shows nothing.
class ProgressBar : public Progress {
 public:
  explicit ProgressBar(std::string tool);
  ~ProgressBar() override { erase(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void update(std::string_view unit, Index done, Index total, std::optional<double> loss) override;
  void clear() override { erase(); }

 private:
  using Clock = std::chrono::steady_clock;
  void erase();

  std::string tool_;
  bool is_enabled_;
  bool is_shown_ = false;
  std::string unit_;
  Index first_done_ = 0;
  Index last_done_ = 0;
  Clock::time_point started_, next_draw_;
  double loss_sum_ = 0;  // since the last drawing
  double loss_count_ = 0;
};

}  // namespace iclab

#include "plot/drawing/axis.h"

#include <algorithm>
#include <cmath>

#include "plot/drawing/markup.h"
#include "plot/drawing/svg.h"

namespace iclab::plot {
namespace {

// Sums and differences of numbers within these limits neither overflow nor vanish.
constexpr double kLargest = 1e300;
constexpr double kSmallest = 1e-300;
constexpr double kWidestCategory = 270;

double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least * (1 - 1e-9)) return factor * power;
  }
  return 10 * power;
}

std::string power_text(int exponent) {
  constexpr const char* kRaised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = "10";
  for (const char c : std::to_string(exponent)) text += c == '-' ? "⁻" : kRaised[c - '0'];
  return text;
}

}  // namespace

double Axis::fraction(double value) const { return reach(std::clamp(value, low, high)); }

double Axis::reach(double value) const {
  if (!is_log) return (value - low) / (high - low);
  return (std::log(value) - std::log(low)) / (std::log(high) - std::log(low));
}

double Axis::widest_label() const {
  double widest = 0;
  for (const Tick& tick : ticks) widest = std::max(widest, text_width(tick.label, kTickSize));
  return widest;
}

Axis linear_axis(double low, double high, int most, double margin, bool whole_numbers) {
  low = std::clamp(low, -kLargest, kLargest);
  high = std::clamp(high, -kLargest, kLargest);
  if (high - low <= std::max(1e-10 * std::abs(high), kSmallest)) {
    const double half = whole_numbers || std::abs(high) < kSmallest ? 1 : 0;
    const double reach = std::max(half, 0.1 * std::abs(high));
    low -= reach;
    high += reach;
  }
  Axis axis{low - margin * (high - low), high + margin * (high - low)};
  const double least = (axis.high - axis.low) / (most - 0.01);
  const double step = round_step(whole_numbers ? std::max(least, 1.0) : least);
  const double first = std::ceil(axis.low / step - 1e-9);
  for (int i = 0; (first + i) * step <= axis.high + 1e-9 * step; ++i) {
    const double value = (first + i) * step;
    const int digits = 2 + static_cast<int>(std::log10(std::abs(first) + most));
    axis.ticks.push_back({value, number_text(value, digits)});
  }
  return axis;
}

Axis log_axis(double low, double high, int most, double margin) {
  double from = std::log10(std::clamp(low, kSmallest, kLargest));
  double to = std::log10(std::clamp(high, kSmallest, kLargest));
  const double room = to - from < 1e-9 ? 0.5 : std::min(margin * (to - from), 5.0);
  from -= room;
  to += room;
  Axis axis{std::pow(10, from), std::pow(10, to), true};
  if (to - from < 0.9) {
    axis.ticks = linear_axis(axis.low, axis.high, most, 0).ticks;
    return axis;
  }
  const int stride = static_cast<int>(std::max(1.0, round_step((to - from) / most)));
  const bool is_plain = from > -4 && to < 5;
  const bool labels_between = to - from < 2.1;
  for (auto exponent = static_cast<int>(std::floor(from)); exponent <= to; ++exponent) {
    for (int factor = 1; factor <= (to - from < 7 ? 9 : 1); ++factor) {
      const double value = factor * std::pow(10, exponent);
      if (value < axis.low || value > axis.high) continue;
      std::string label;
      if (labels_between ? factor == 1 || factor == 2 || factor == 5
                         : factor == 1 && exponent % stride == 0)
        label = is_plain || labels_between ? number_text(value, 1) : power_text(exponent);
      if (!label.empty() || stride <= 5) axis.ticks.push_back({value, label});
    }
  }
  return axis;
}

Axis category_axis(const std::vector<std::string>& labels, std::size_t stride) {
  Axis axis{-0.5, static_cast<double>(labels.size()) - 0.5};
  for (std::size_t i = 0; i < labels.size(); i += stride)
    axis.ticks.push_back(
        {static_cast<double>(i), shortened(labels[i], kTickSize, kWidestCategory)});
  return axis;
}

bool is_wide(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  if (values.empty() || values.front() <= 0) return false;
  // Below such a gap lies rounding error, which would take up most of a log axis.
  const auto is_gap = [](double a, double b) { return b > 1e9 * a; };
  return values.back() >= 50 * values.front() &&
         std::adjacent_find(values.begin(), values.end(), is_gap) == values.end();
}

bool is_geometric(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  if (values.size() < 3 || values.front() <= 0) return false;
  return values.back() >= 16 * values.front() &&
         values[(values.size() - 1) / 2] <= values.back() / 4;
}

}  // namespace iclab::plot

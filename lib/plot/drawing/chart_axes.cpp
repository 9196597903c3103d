#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "plot/drawing/chart.h"
#include "plot/drawing/markup.h"

namespace iclab::plot {
namespace {

constexpr double kMargin = 0.04;

bool is_within(const Limits& limits, double value) {
  return value >= limits.low.value_or(-HUGE_VAL) && value <= limits.high.value_or(HUGE_VAL);
}

// The data of a family along one axis.
struct Extent {
  std::vector<double> values;
  std::vector<ErrorBar> errors;
  // Of each series.
  std::vector<double> lows{};
  std::vector<double> highs{};
  bool has_guides = false;

  void add(const Series& series, const Limits& x_limits) {
    const std::size_t first = values.size();
    for (const Point& point : series.points) {
      if (!series.is_level && !is_within(x_limits, point.x)) continue;
      values.push_back(point.y);
      errors.push_back(series.error_bar(point));
    }
    has_guides = has_guides || series.is_guide;
    if (first == values.size()) return;
    const auto [low, high] = std::ranges::minmax(std::span(values).subspan(first));
    lows.push_back(low);
    highs.push_back(high);
  }

  Extent within(const Limits& limits) const {
    Extent kept;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!is_within(limits, values[i])) continue;
      kept.values.push_back(values[i]);
      kept.errors.push_back(errors[i]);
    }
    return kept;
  }
};

// Limits that leave out where a few curves go far beyond most: down to rounding error, as an exact
// method does, or up, as one that diverges does. They would squeeze the others into a line.
Limits without_far_points(Extent extent) {
  constexpr double kFarBelow = 1e-6;
  constexpr double kFarAbove = 1e4;
  constexpr double kRoom = 10;
  if (extent.lows.size() < 2 || extent.has_guides) return {};
  std::ranges::sort(extent.lows);
  std::ranges::sort(extent.highs);
  if (extent.lows.front() < 0) return {};
  const double low = extent.lows[extent.lows.size() / 2];
  const double high = extent.highs[(extent.highs.size() - 1) / 2];
  // Two groups that do not overlap are a comparison, of which neither side is the odd one.
  if (low > kRoom * high || high <= 0) return {};
  // Every curve that is not far stays whole.
  const auto lowest = std::ranges::lower_bound(extent.lows, kFarBelow * low);
  const auto highest = std::ranges::upper_bound(extent.highs, kFarAbove * high) - 1;
  Limits limits;
  if (lowest != extent.lows.begin()) limits.low = *lowest / kRoom;
  if (highest != extent.highs.end() - 1) limits.high = *highest * kRoom;
  return limits;
}

bool is_logarithmic(Scale scale, const Extent& extent, const Limits& limits, bool looks_so,
                    const std::string& label) {
  if (limits.low.value_or(1) <= 0 || limits.high.value_or(1) <= 0) return false;
  if (extent.values.empty() && limits.is_set()) return scale == Scale::log;
  const auto is_positive = [](double value) { return value > 0; };
  if (scale == Scale::log && std::ranges::none_of(extent.values, is_positive))
    throw UsageError("{} has no value above 0, so its axis cannot be logarithmic", excerpt(label));
  if (scale == Scale::preferred_log) return std::ranges::all_of(extent.values, is_positive);
  return scale == Scale::automatic ? looks_so : scale == Scale::log;
}

Axis axis_over(const Extent& extent, bool is_log, int most, bool from_zero) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  bool whole_numbers = true;
  for (std::size_t i = 0; i < extent.values.size(); ++i) {
    const double value = extent.values[i];
    if (is_log && value <= 0) continue;
    // On a log axis a band may reach to zero; it is cut off.
    const auto [below, above] = extent.errors[i];
    low = std::min(low, value - (is_log ? std::min(below, value / 2) : below));
    high = std::max(high, value + above);
    whole_numbers = whole_numbers && value == std::floor(value);
  }
  if (low > high) return linear_axis(0, 1, most, kMargin);
  if (is_log) return log_axis(low, high, most, kMargin);
  if (!from_zero) return linear_axis(low, high, most, kMargin, whole_numbers);
  Axis axis = linear_axis(std::min(low, 0.0), std::max(high, 0.0), most, kMargin);
  if (low >= 0) axis.low = 0;
  std::erase_if(axis.ticks, [&](const Tick& tick) { return tick.value < axis.low; });
  return axis;
}

// The same, but ending exactly at the limits that are set.
Axis axis_within(const Limits& limits, Extent extent, bool is_log, int most, bool from_zero) {
  if (!limits.is_set()) return axis_over(extent, is_log, most, from_zero);
  for (const auto& limit : {limits.low, limits.high}) {
    if (!limit) continue;
    extent.values.push_back(*limit);
    extent.errors.emplace_back();
  }
  const Axis free = axis_over(extent, is_log, most, from_zero);
  const double low = limits.low.value_or(free.low);
  const double high = limits.high.value_or(free.high);
  const auto is_whole = [](double value) { return value == std::floor(value); };
  const bool whole_numbers = high - low >= 3 && std::ranges::all_of(extent.values, is_whole);
  // The slack keeps the ticks that lie on the limits.
  return is_log ? log_axis(low * (1 - 1e-12), high * (1 + 1e-12), most, 0)
                : linear_axis(low, high, most, 0, whole_numbers);
}

// Labels a few settings such as 1, 2, 4, 8 themselves, if there is room.
void tick_at_settings(Axis& axis, std::vector<double> values, double width) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  if (values.empty() || values.size() > 8 || values.front() < axis.low) return;
  Axis ticked = axis;
  ticked.ticks.clear();
  for (const double value : values) ticked.ticks.push_back({value, number_text(value, 7)});
  const double needed = ticked.widest_label() + 6;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if ((axis.fraction(values[i]) - axis.fraction(values[i - 1])) * width < needed) return;
  }
  if (needed < 50) axis = ticked;
}

// A narrow log axis has room only for the labels of its powers of ten.
void thin_log_labels(Axis& axis, double width) {
  const bool is_crowded = axis.fraction(2 * axis.low) * width < axis.widest_label() + 4;
  if (!axis.is_log || !is_crowded || axis.high < 10 * axis.low) return;
  for (Tick& tick : axis.ticks) {
    if (std::abs(std::remainder(std::log10(tick.value), 1)) > 1e-9) tick.label.clear();
  }
}

Axis y_axis(const Panel& panel, const Extent& all, int most) {
  const bool is_bars = panel.kind == Panel::Kind::bars;
  const bool is_curves = panel.kind == Panel::Kind::curves;
  Limits near;
  if (is_curves && panel.y_scale == Scale::automatic && !panel.y_limits.is_set())
    near = without_far_points(all);
  Extent y = all.within(near.is_set() ? near : panel.y_limits);
  std::vector<double> spanned = y.values;
  if (panel.y_limits.low && panel.y_limits.high)
    spanned = {*panel.y_limits.low, *panel.y_limits.high};
  const bool is_log = is_logarithmic(panel.y_scale, y, panel.y_limits,
                                     (is_curves || is_bars) && is_wide(spanned), panel.y_label);
  if (!is_log && near.low) y = all.within({.high = near.high});  // a linear axis has room for 0
  Axis axis = axis_within(panel.y_limits, y, is_log, most, is_bars);
  axis.leaves_out = near.is_set() && y.values.size() < all.values.size();
  return axis;
}

}  // namespace

Axes chart_axes(const Panel& panel, std::span<const Panel> all, const Box& size) {
  Extent x;
  Extent y;
  for (const Panel& other : all) {
    if (other.family != panel.family || other.kind != panel.kind) continue;
    for (const Series& series : other.series) {
      y.add(series, panel.x_limits);
      for (const Point& point : series.points) {
        if (!series.is_level && is_within(panel.x_limits, point.x)) x.values.push_back(point.x);
      }
    }
  }
  x.errors.resize(x.values.size());
  const bool is_curves = panel.kind == Panel::Kind::curves;
  Axes axes{category_axis(panel.columns), y_axis(panel, y, static_cast<int>(size.height / 50) + 3)};
  if (panel.kind == Panel::Kind::bars) return axes;

  const bool log_x = is_logarithmic(panel.x_scale, x, panel.x_limits,
                                    is_curves && is_geometric(x.values), panel.x_label);
  for (int most = static_cast<int>(size.width / 70) + 3; most >= 3; --most) {
    axes.x = axis_within(panel.x_limits, x, log_x, most, false);
    if ((axes.x.widest_label() + 8) * most <= size.width) break;
  }
  thin_log_labels(axes.x, size.width);
  if (is_curves && !panel.x_limits.is_set()) tick_at_settings(axes.x, x.values, size.width);
  return axes;
}

}  // namespace iclab::plot

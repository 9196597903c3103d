#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "plot/drawing/chart.h"
#include "plot/drawing/markup.h"

namespace iclab::plot {
namespace {

constexpr double kMargin = 0.04;

// The data of a family along one axis.
struct Extent {
  std::vector<double> values;
  std::vector<double> errors;
};

bool is_logarithmic(Scale scale, const Extent& extent, bool looks_so, const std::string& label) {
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
    low =
        std::min(low, value - (is_log ? std::min(extent.errors[i], value / 2) : extent.errors[i]));
    high = std::max(high, value + extent.errors[i]);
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

}  // namespace

Axes chart_axes(const Panel& panel, std::span<const Panel> all, const Box& size) {
  Extent x;
  Extent y;
  for (const Panel& other : all) {
    if (other.family != panel.family || other.kind != panel.kind) continue;
    for (const Series& series : other.series) {
      for (const Point& point : series.points) {
        if (!series.is_level) x.values.push_back(point.x);
        y.values.push_back(point.y);
        y.errors.push_back(point.se);
      }
    }
  }
  x.errors.resize(x.values.size());
  const bool is_bars = panel.kind == Panel::Kind::bars;
  const bool is_curves = panel.kind == Panel::Kind::curves;
  const bool log_y =
      is_logarithmic(panel.y_scale, y, (is_curves || is_bars) && is_wide(y.values), panel.y_label);
  Axes axes{category_axis(panel.columns),
            axis_over(y, log_y, static_cast<int>(size.height / 50) + 3, is_bars)};
  if (is_bars) return axes;

  const bool log_x =
      is_logarithmic(panel.x_scale, x, is_curves && is_geometric(x.values), panel.x_label);
  for (int most = static_cast<int>(size.width / 70) + 3; most >= 3; --most) {
    axes.x = axis_over(x, log_x, most, false);
    if ((axes.x.widest_label() + 8) * most <= size.width) break;
  }
  thin_log_labels(axes.x, size.width);
  if (is_curves) tick_at_settings(axes.x, x.values, size.width);
  return axes;
}

}  // namespace iclab::plot

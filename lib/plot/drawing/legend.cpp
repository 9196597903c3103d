#include "plot/drawing/legend.h"

#include <algorithm>

#include "plot/drawing/markup.h"

namespace iclab::plot {
namespace {

constexpr double kLegendSize = kLabelSize - 1;

}  // namespace

Legend::Legend(const Figure& figure, std::vector<Axes> axes)
    : figure_(figure), axes_(std::move(axes)) {
  for (std::size_t i = 0; i < figure.panels.size(); ++i) {
    for (const Series& series : figure.panels[i].series) {
      const auto is_same = [&](const Entry& entry) { return entry.series->label == series.label; };
      if (series.label.empty() || std::ranges::any_of(entries_, is_same)) continue;
      entries_.push_back({i, &series});
      widest_ = std::max(widest_, text_width(series.label, kLegendSize));
    }
  }
  std::ranges::sort(entries_, {}, [&](const Entry& entry) {
    return std::ranges::find(figure.legend, entry.series->label) - figure.legend.begin();
  });
}

void Legend::use_columns(std::size_t most) { lines_ = (entries_.size() + most - 1) / most; }

void Legend::fit_width(double room) {
  widest_ = std::min(widest_, std::max(room - kKeyWidth - 21, 20.0));
  use_columns(static_cast<std::size_t>(std::max(1.0, room / column_width())));
}

void Legend::fit_height(double room) {
  const auto lines = static_cast<std::size_t>(std::max(1.0, room / kLineHeight));
  use_columns((entries_.size() + lines - 1) / lines);
}

double Legend::width() const {
  const std::size_t columns = (entries_.size() + lines_ - 1) / lines_;
  return static_cast<double>(columns) * column_width();
}

void Legend::draw(Svg& svg, double left, double top) const {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const auto [panel, series] = entries_[i];
    const std::size_t column = i / lines_;
    const double x = left + 7 + static_cast<double>(column) * column_width();
    const double y = top + 10 + static_cast<double>(i % lines_) * kLineHeight;
    draw_key(svg, x, y, figure_.panels[panel], axes_[panel], *series, figure_.legend);
    svg.text(x + kKeyWidth + 6, y, shortened(series->label, kLegendSize, widest_),
             {.size = kLegendSize, .anchor = "start"});
  }
}

}  // namespace iclab::plot

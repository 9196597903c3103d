#include "plot/figure.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "plot/drawing/heat_map.h"
#include "plot/drawing/markup.h"

namespace iclab::plot {
namespace {

constexpr double kPadding = 10;
constexpr double kLineHeight = 17;
constexpr double kSlant = 40;  // degrees, of labels that do not fit side by side
constexpr double kSlantSine = 0.65;
constexpr double kSlantCosine = 0.77;

bool is_heat_map(const Panel& panel) { return panel.kind == Panel::Kind::heat_map; }

// The room around a plot area.
struct Margins {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
};

// A panel with its size and axes.
struct Frame {
  double below_ticks() const { return is_slanted ? 18 + kSlantSine * axes.x.widest_label() : 20; }

  Box box;
  Axes axes;
  std::vector<std::string> title;
  bool is_slanted = false;
};

Frame frame_of(const Panel& panel, const std::vector<Panel>& all) {
  const double shrink = all.size() == 1    ? 1
                        : all.size() <= 4  ? 0.72
                        : all.size() <= 12 ? 0.52
                                           : 0.4;
  Frame frame{{.width = 440 * shrink, .height = 290 * shrink}, {}, {}};
  Box& box = frame.box;
  const auto categories = static_cast<double>(panel.columns.size());
  if (is_heat_map(panel)) {
    box = heat_map_size(panel, {.width = box.width, .height = 340 * shrink});
    frame.axes = heat_map_axes(panel, box);
  } else {
    if (panel.kind == Panel::Kind::scatter) box.width = box.height;
    box.width = std::max(box.width, 21 * categories);
    frame.axes = chart_axes(panel, all, box);
  }
  const auto labels = static_cast<double>(frame.axes.x.ticks.size());
  frame.is_slanted = categories > 0 && (frame.axes.x.widest_label() + 4) * labels > box.width &&
                     frame.axes.x.widest_label() > 20;
  frame.title = wrapped(panel.title, kLabelSize, std::max(box.width + 30, 170.0));
  return frame;
}

void widen(Margins& margins, const Frame& frame) {
  const Axis& x = frame.axes.x;
  margins.left = std::max(margins.left, frame.axes.y.widest_label() + 30);
  margins.top = std::max(margins.top, 8 + kLineHeight * static_cast<double>(frame.title.size()));
  margins.bottom = std::max(margins.bottom, frame.below_ticks() + 22);
  margins.right = std::max(margins.right, 12.0);
  for (const Tick& tick : x.ticks) {
    const double width = text_width(tick.label, kTickSize);
    const double at = x.fraction(tick.value) * frame.box.width;
    if (frame.is_slanted) margins.left = std::max(margins.left, kSlantCosine * width - at);
    if (!frame.is_slanted)
      margins.right = std::max(margins.right, at + width / 2 - frame.box.width);
  }
  for (const auto& line : frame.title) {
    const double overhang = (text_width(line, kLabelSize) - frame.box.width) / 2;
    margins.left = std::max(margins.left, overhang);
    margins.right = std::max(margins.right, overhang);
  }
}

void draw_frame(Svg& svg, const Frame& frame, const std::string& x_label,
                const std::string& y_label) {
  const Box& box = frame.box;
  svg.rectangle(box, "none", kInk);
  for (const Tick& tick : frame.axes.x.ticks) {
    const double x = box.left + frame.axes.x.fraction(tick.value) * box.width;
    svg.line(x, box.bottom(), x, box.bottom() + (tick.label.empty() ? 2 : 4));
    svg.text(x, box.bottom() + (frame.is_slanted ? 10 : 13), tick.label,
             frame.is_slanted ? TextStyle{.anchor = "end", .angle = kSlant} : TextStyle{});
  }
  for (const Tick& tick : frame.axes.y.ticks) {
    const double y = box.bottom() - frame.axes.y.fraction(tick.value) * box.height;
    svg.line(box.left - (tick.label.empty() ? 2 : 4), y, box.left, y);
    svg.text(box.left - 7, y, tick.label, {.anchor = "end"});
  }
  const double middle = box.left + box.width / 2;
  svg.text(middle, box.bottom() + frame.below_ticks() + 10,
           shortened(x_label, kLabelSize, box.width + 40), {.size = kLabelSize});
  svg.text(box.left - frame.axes.y.widest_label() - 19, box.top + box.height / 2,
           shortened(y_label, kLabelSize, box.height + 36), {.size = kLabelSize, .angle = 90});
  double y = box.top + 5 - kLineHeight * static_cast<double>(frame.title.size());
  for (const auto& line : frame.title) {
    svg.text(middle, y, line, {.size = kLabelSize});
    y += kLineHeight;
  }
}

// Lays a figure out from the top down: the title, the grid of panels, and the legend.
class Page {
 public:
  explicit Page(const Figure& figure) : figure_(figure), panels_(figure.panels) {
    const auto count = static_cast<double>(panels_.size());
    across_ = figure.panels_across.value_or(
        static_cast<std::size_t>(count <= 3 ? count : std::ceil(std::sqrt(count))));
    shares_bar_ = std::ranges::all_of(panels_, [&](const Panel& panel) {
      return is_heat_map(panel) && panel.family == panels_.front().family;
    });
    for (const Panel& panel : panels_) {
      const Frame& frame = frames_.emplace_back(frame_of(panel, panels_));
      widen(margins_, frame);
      const double bar = is_heat_map(panel) && !shares_bar_ ? kColorBarWidth - 8 : 0;
      plot_width_ = std::max(plot_width_, frame.box.width + bar);
    }
    width_ =
        2 * kPadding + static_cast<double>(across_) * pitch() + (shares_bar_ ? kColorBarWidth : 0);
  }

  std::string draw() {
    for (const auto& line : wrapped(figure_.title, kTitleSize, width_ - 2 * kPadding)) {
      svg_.text(width_ / 2, y_ + 9, line, {.size = kTitleSize});
      y_ += kTitleSize + 6;
    }
    for (std::size_t first = 0; first < panels_.size(); first += across_) draw_row(first);
    if (shares_bar_) {
      Box beside = frames_[across_ - 1].box;
      beside.height =
          std::min(frames_.back().box.bottom() - beside.top, std::max(beside.height, 260.0));
      draw_color_bar(svg_, beside, color_scale(panels_.front(), panels_),
                     panels_.front().color_label);
    }
    draw_legend();
    if (hidden_ > 0)
      warn(fmt::format("{} points are not above 0 and are left off the log axes", hidden_));
    if (averages_)
      warn(fmt::format("heat maps are averaged down to {} cells a side", most_cells()));
    return svg_.document(width_, y_ + kPadding);
  }

 private:
  double pitch() const { return margins_.left + plot_width_ + margins_.right; }
  // Keeps a figure of heat maps within about 2 MB.
  std::size_t most_cells() const {
    return panels_.size() == 1 ? 384 : panels_.size() <= 12 ? 128 : 64;
  }

  void draw_row(std::size_t first) {
    double height = 0;
    bool has_x_label = false;
    for (std::size_t i = first; i < std::min(first + across_, panels_.size()); ++i) {
      const Panel& panel = panels_[i];
      Frame& frame = frames_[i];
      frame.box.left = kPadding + static_cast<double>(i - first) * pitch() + margins_.left;
      frame.box.top = y_ + margins_.top;
      height = std::max(height, frame.box.height);
      draw_data(panel, frame);
      // A label that the neighbour below or to the left has is not repeated.
      const bool repeats_x =
          i + across_ < panels_.size() && panels_[i + across_].x_label == panel.x_label;
      const bool repeats_y = i > first && panels_[i - 1].y_label == panel.y_label;
      draw_frame(svg_, frame, repeats_x ? "" : panel.x_label, repeats_y ? "" : panel.y_label);
      has_x_label = has_x_label || !repeats_x;
    }
    y_ += margins_.top + height + margins_.bottom - (has_x_label ? 0 : 14);
  }

  void draw_data(const Panel& panel, const Frame& frame) {
    if (!is_heat_map(panel)) {
      draw_chart(svg_, frame.box, frame.axes, panel, figure_.legend);
      hidden_ += hidden_points(panel, frame.axes);
      return;
    }
    const ColorScale scale = color_scale(panel, panels_);
    draw_heat_map(svg_, frame.box, panel, scale, most_cells());
    averages_ = averages_ || std::max(panel.rows.size(), panel.columns.size()) > most_cells();
    if (!shares_bar_) draw_color_bar(svg_, frame.box, scale, panel.color_label);
  }

  struct Entry {
    std::size_t panel;
    const Series* series;
  };

  // The first series with each label, in the order of the styles, and then the guides.
  std::vector<Entry> legend_entries() const {
    std::vector<Entry> entries;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      for (const Series& series : panels_[i].series) {
        const auto is_same = [&](const Entry& entry) {
          return entry.series->label == series.label;
        };
        if (!series.label.empty() && std::ranges::none_of(entries, is_same))
          entries.push_back({i, &series});
      }
    }
    std::ranges::sort(entries, {}, [&](const Entry& entry) {
      return std::ranges::find(figure_.legend, entry.series->label) - figure_.legend.begin();
    });
    return entries;
  }

  void draw_legend() {
    const std::vector<Entry> entries = legend_entries();
    if (entries.empty()) return;
    constexpr double kSize = kLabelSize - 1;
    const double room = width_ - 2 * kPadding;
    double widest = 0;
    for (const Entry& entry : entries)
      widest = std::max(widest, text_width(entry.series->label, kSize));
    widest = std::min(widest, room - kKeyWidth - 21);
    const double column = kKeyWidth + widest + 20;
    const auto fitting = static_cast<std::size_t>(room / column);
    const std::size_t lines = (entries.size() + fitting - 1) / fitting;
    const std::size_t columns = (entries.size() + lines - 1) / lines;
    const double spare = room - static_cast<double>(columns) * column;
    const double left = kPadding + std::min(spare, (spare + margins_.left) / 2) + 7;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const auto [panel, series] = entries[i];
      const std::size_t place = i / lines;
      const double x = left + static_cast<double>(place) * column;
      const double y = y_ + 10 + static_cast<double>(i % lines) * kLineHeight;
      draw_key(svg_, x, y, panels_[panel], frames_[panel].axes, *series, figure_.legend);
      svg_.text(x + kKeyWidth + 6, y, shortened(series->label, kSize, widest),
                {.size = kSize, .anchor = "start"});
    }
    y_ += static_cast<double>(lines) * kLineHeight;
  }

  const Figure& figure_;
  const std::vector<Panel>& panels_;
  std::vector<Frame> frames_;
  Margins margins_;
  std::size_t across_;
  bool shares_bar_;
  double plot_width_ = 0;
  double width_;
  double y_ = kPadding;  // the top of what comes next
  std::size_t hidden_ = 0;
  bool averages_ = false;
  Svg svg_;
};

}  // namespace

std::string to_svg(const Figure& figure) { return Page(figure).draw(); }

}  // namespace iclab::plot

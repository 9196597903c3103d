#include "plot/figure.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "plot/drawing/edge_graph.h"
#include "plot/drawing/heat_map.h"
#include "plot/drawing/legend.h"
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

// How many times its natural size each plot area is.
struct Stretch {
  double across = 1;
  double down = 1;
};

Frame frame_of(const Panel& panel, const std::vector<Panel>& all, Stretch stretch) {
  const double shrink = all.size() == 1    ? 1
                        : all.size() <= 4  ? 0.72
                        : all.size() <= 12 ? 0.52
                                           : 0.4;
  Frame frame{{.width = 440 * shrink, .height = 290 * shrink}, {}, {}};
  Box& box = frame.box;
  const auto categories = static_cast<double>(panel.columns.size());
  if (is_heat_map(panel)) {
    box = heat_map_size(panel, {.width = box.width, .height = 340 * shrink});
  } else {
    if (panel.kind == Panel::Kind::scatter) box.width = box.height;
    box.width = std::max(box.width, 21 * categories);
  }
  box.width *= stretch.across;
  box.height *= stretch.down;
  frame.axes = is_heat_map(panel) ? heat_map_axes(panel, box) : chart_axes(panel, all, box);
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
  Page(const Figure& figure, LegendPlace legend_at, Stretch stretch)
      : figure_(figure), panels_(figure.panels), legend_at_(legend_at) {
    const auto count = static_cast<double>(panels_.size());
    across_ = figure.panels_across.value_or(
        static_cast<std::size_t>(count <= 3 ? count : std::ceil(std::sqrt(count))));
    shares_bar_ = std::ranges::all_of(panels_, [&](const Panel& panel) {
      return is_heat_map(panel) && panel.family == panels_.front().family;
    });
    for (const Panel& panel : panels_) {
      const Frame& frame = frames_.emplace_back(frame_of(panel, panels_, stretch));
      widen(margins_, frame);
      const double bar = is_heat_map(panel) && !shares_bar_ ? kColorBarWidth - 8 : 0;
      plot_width_ = std::max(plot_width_, frame.box.width + bar);
    }
    width_ =
        2 * kPadding + static_cast<double>(across_) * pitch() + (shares_bar_ ? kColorBarWidth : 0);
    draw();
  }

  const Svg& svg() const { return svg_; }
  Box size() const { return {.width = width_, .height = y_ + kPadding}; }
  // The part of that which grows with the stretch.
  Box plot_size() const {
    double widest = 0;
    for (const Frame& frame : frames_) widest = std::max(widest, frame.box.width);
    return {.width = static_cast<double>(across_) * widest, .height = plots_height_};
  }
  bool has_tall_legend() const { return legend_height_ > 0.6 * plots_height_; }

  void report() const {
    if (!is_legend_inside_) {
      throw UsageError(
          "the legend does not fit into the first panel; use --legend-at below or right, or a "
          "larger figure");
    }
    if (hidden_ > 0)
      warn(fmt::format("{} points are not above 0 and are left off the log axes", hidden_));
    if (clipped_ > 0) {
      warn(fmt::format(
          "{} points lie beyond the axes, and are marked at the edge{}", clipped_,
          leaves_out_ ? "; --log-y shows them all, and --y-min or --y-max sets an end" : ""));
    }
    if (saturated_ > 0)
      warn(fmt::format("{} cells lie beyond the colours, and take the last one", saturated_));
    if (averages_)
      warn(fmt::format("heat maps are averaged down to {} cells a side", most_cells()));
  }

 private:
  void draw() {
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
    if (leaves_out_ && clipped_ > 0) {
      svg_.text(width_ / 2, y_ + 10, "A hollow triangle marks a point beyond the axis.");
      y_ += kLineHeight;
    }
  }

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
    plots_height_ += height;
    y_ += margins_.top + height + margins_.bottom - (has_x_label ? 0 : 14);
  }

  void draw_data(const Panel& panel, const Frame& frame) {
    if (!is_heat_map(panel)) {
      draw_chart(svg_, frame.box, frame.axes, panel, figure_.legend);
      hidden_ += hidden_points(panel, frame.axes);
      clipped_ += clipped_points(panel, frame.axes);
      leaves_out_ = leaves_out_ || frame.axes.y.leaves_out;
      return;
    }
    const ColorScale scale = color_scale(panel, panels_);
    draw_heat_map(svg_, frame.box, panel, scale, most_cells());
    saturated_ += saturated_cells(panel, scale);
    averages_ = averages_ || std::max(panel.rows.size(), panel.columns.size()) > most_cells();
    if (!shares_bar_) draw_color_bar(svg_, frame.box, scale, panel.color_label);
  }

  void draw_legend() {
    std::vector<Axes> axes;
    for (const Frame& frame : frames_) axes.push_back(frame.axes);
    Legend legend(figure_, std::move(axes));
    if (legend.empty() || legend_at_ == LegendPlace::none) return;
    if (legend_at_ == LegendPlace::below) {
      const double room = width_ - 2 * kPadding;
      legend.fit_width(room);
      const double spare = room - legend.width();
      legend.draw(svg_, kPadding + std::min(spare, (spare + margins_.left) / 2), y_);
      y_ += legend_height_ = legend.height();
    } else if (legend_at_ == LegendPlace::right) {
      const double top = frames_.front().box.top;
      legend.fit_height(y_ - top);
      legend.draw(svg_, width_ - kPadding, top);
      width_ += legend.width() - kPadding;
    } else {
      draw_legend_inside(legend, frames_.front().box);
    }
  }

  // The data show through it.
  void draw_legend_inside(Legend& legend, const Box& box) {
    constexpr double kInset = 5;
    legend.fit_height(box.height - 2 * kInset);
    is_legend_inside_ = legend.width() <= box.width - 2 * kInset;
    const bool is_left =
        legend_at_ == LegendPlace::top_left || legend_at_ == LegendPlace::bottom_left;
    const bool is_top = legend_at_ == LegendPlace::top_left || legend_at_ == LegendPlace::top_right;
    const double left = is_left ? box.left + kInset : box.right() - kInset - legend.width();
    const double top = is_top ? box.top + kInset : box.bottom() - kInset - legend.height() - 3;
    svg_.element("rect", fmt::format(R"(x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" )"
                                     R"(fill="#fff" fill-opacity="0.7" stroke="#ccc")",
                                     left, top, legend.width(), legend.height() + 3));
    legend.draw(svg_, left, top);
  }

  const Figure& figure_;
  const std::vector<Panel>& panels_;
  LegendPlace legend_at_;
  std::vector<Frame> frames_;
  Margins margins_;
  std::size_t across_;
  bool shares_bar_;
  double plot_width_ = 0;
  double width_;
  double y_ = kPadding;  // the top of what comes next
  double plots_height_ = 0;
  double legend_height_ = 0;  // below them
  bool is_legend_inside_ = true;
  std::size_t hidden_ = 0;
  std::size_t clipped_ = 0;
  std::size_t saturated_ = 0;
  bool leaves_out_ = false;
  bool averages_ = false;
  Svg svg_;
};

// The plot areas grow until a legend below them is well under their height.
Stretch natural_stretch(const Figure& figure, LegendPlace legend_at) {
  constexpr double kMost = 2.6;
  constexpr std::size_t kAlwaysShort = 7;  // labels
  Stretch stretch;
  while (figure.legend.size() > kAlwaysShort && stretch.across < kMost &&
         Page(figure, legend_at, stretch).has_tall_legend()) {
    stretch.across += 0.2;
    stretch.down += 0.15;
  }
  return stretch;
}

// The stretch that gives the page these sides, as nearly as labels and legends allow. A side that
// is not given follows the other.
Stretch stretch_to(const Figure& figure, LegendPlace legend_at, Stretch stretch,
                   std::optional<double> width, std::optional<double> height) {
  constexpr double kLeastSide = 30;
  constexpr int kRounds = 8;
  const auto factor = [&](double excess, double plots) {
    return std::max(plots - excess, kLeastSide) / plots;
  };
  for (int round = 0; round < 2 * kRounds; ++round) {
    const Page page(figure, legend_at, stretch);
    const double too_wide = width ? page.size().width - *width : 0;
    const double too_high = height ? page.size().height - *height : 0;
    // A legend may change between two numbers of columns for ever, so late rounds only shrink.
    const double least = round < kRounds ? -HUGE_VAL : 0;
    const double across = factor(std::max(too_wide, least), page.plot_size().width);
    const double down = factor(std::max(too_high, least), page.plot_size().height);
    if (std::abs(across - 1) + std::abs(down - 1) < 1e-4) break;
    stretch.across *= width ? across : down;
    stretch.down *= height ? down : across;
  }
  return stretch;
}

}  // namespace

std::vector<std::string> names_of(LegendPlace) {
  return {"below", "right", "top-left", "top-right", "bottom-left", "bottom-right", "none"};
}

// Another font size scales the whole drawing, in which the plot areas keep their size.
std::string to_svg(const Figure& figure, const Layout& layout) {
  if (figure.graph) return graph_svg(*figure.graph, figure.title, layout);
  const LegendPlace legend_at = layout.legend_at.value_or(LegendPlace::below);
  const double scale = layout.font_size.value_or(kLabelSize) / kLabelSize;
  const auto drawn = [&](std::optional<double> side) {
    return side ? std::optional(*side / scale) : side;
  };
  Stretch stretch = natural_stretch(figure, legend_at);
  if (layout.width || layout.height) {
    stretch = stretch_to(figure, legend_at, stretch, drawn(layout.width), drawn(layout.height));
  } else {
    stretch = {stretch.across / scale, stretch.down / scale};
  }
  const Page page(figure, legend_at, stretch);
  const double width = scale * page.size().width;
  const double height = scale * page.size().height;
  // The padding can spare a pixel or two.
  if (width > layout.width.value_or(width) + 2 || height > layout.height.value_or(height) + 2) {
    throw UsageError(
        "the labels and the legend need {:.0f} by {:.0f} pixels; give more room, a smaller "
        "--font-size or another --legend-at",
        width, height);
  }
  page.report();
  return page.svg().document(layout.width.value_or(width), layout.height.value_or(height), scale);
}

}  // namespace iclab::plot

#include "plot/drawing/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "plot/drawing/colors.h"

namespace iclab::plot {
namespace {

constexpr std::size_t kMostMarkers = 24;
constexpr std::size_t kNoisyLength = 200;

// A point in pixels, with the ends of its error.
struct Mark {
  double x;
  double y;
  double upper;
  double lower;
};

SeriesStyle guide_style(std::string color = "#333") { return {std::move(color), "5 4", ""}; }

SeriesStyle style_of(const Series& series, const std::vector<std::string>& legend) {
  const auto found = std::ranges::find(legend, series.is_guide ? series.guided : series.label);
  if (found == legend.end() && series.is_guide) return guide_style();
  const std::size_t place = found == legend.end() ? 0 : found - legend.begin();
  SeriesStyle style =
      series.shade ? shaded_style(*series.shade) : series_style(series.style.value_or(place));
  if (series.is_guide) return guide_style(style.color);
  if (series.points.size() > kNoisyLength)
    style.dashes = "none";  // they would only blur a noisy curve
  return style;
}

bool is_hidden(const Point& point, const Series& series, const Axes& axes) {
  return (axes.x.is_log && !series.is_level && point.x <= 0) || (axes.y.is_log && point.y <= 0);
}

// -1 below the axis, 1 above it, and otherwise 0.
int side_of(const Axis& axis, double value) {
  const double reach = axis.reach(std::clamp(value, -1e300, 1e300));
  return reach < -1e-9 ? -1 : reach > 1 + 1e-9 ? 1 : 0;
}

bool is_clipped(const Point& point, const Series& series, const Axes& axes) {
  return !is_hidden(point, series, axes) &&
         (side_of(axes.y, point.y) != 0 || (!series.is_level && side_of(axes.x, point.x) != 0));
}

// A point beyond the axes keeps its place, up to `overshoot` times the box away, so that the line
// to it leaves the box where it should.
std::vector<Mark> marks_of(const Series& series, const Box& box, const Axes& axes,
                           double overshoot) {
  const auto share = [&](const Axis& axis, double value) {
    if (axis.is_log && value <= 0) return -overshoot;
    return std::clamp(axis.reach(value), -overshoot, 1 + overshoot);
  };
  const auto height = [&](double y) { return box.bottom() - share(axes.y, y) * box.height; };
  std::vector<Mark> marks;
  for (const Point& point : series.points) {
    if (is_hidden(point, series, axes)) continue;
    const ErrorBar error = series.error_bar(point);
    Mark mark{box.left + share(axes.x, point.x) * box.width, height(point.y),
              height(point.y + error.above), height(point.y - error.below)};
    if (series.is_level) {
      marks.push_back({box.left, mark.y, mark.upper, mark.lower});
      mark.x = box.right();
    }
    marks.push_back(mark);
  }
  return marks;
}

// A hollow triangle just inside the edge, pointing up or down to a point beyond it, or sideways.
void draw_pointer(Svg& svg, double x, double y, int right, int up, std::string_view color) {
  const int angle = up > 0 ? 0 : up < 0 ? 180 : 90 * right;
  svg.element("path", fmt::format(R"x(class="beyond" d="M0 0l4 7h-8z" fill="#fff" stroke="{}" )x"
                                  R"x(transform="translate({:.1f} {:.1f}) rotate({})")x",
                                  color, x, y, angle));
}

// A curve that runs off to the side shows that itself. Pointers that would cover others are left
// out.
void draw_pointers(Svg& svg, const Box& box, const Axes& axes, const Series& series, bool is_curve,
                   std::string_view color) {
  std::set<std::pair<int, int>> taken;
  for (const Point& point : series.points) {
    const int right = series.is_level ? 0 : side_of(axes.x, point.x);
    if (!is_clipped(point, series, axes) || (is_curve && right != 0)) continue;
    const double x = box.left + (series.is_level ? 0.5 : axes.x.fraction(point.x)) * box.width;
    const double y = box.bottom() - axes.y.fraction(point.y) * box.height;
    if (taken.emplace(x / 10, y / 10).second)
      draw_pointer(svg, x, y, right, side_of(axes.y, point.y), color);
  }
}

// Keeps the highest and the lowest mark of each pixel's width, which look the same as all.
std::vector<Mark> thinned(const std::vector<Mark>& marks) {
  std::vector<Mark> kept;
  for (auto first = marks.begin(); first != marks.end();) {
    const auto end =
        std::find_if(first, marks.end(), [&](const Mark& m) { return m.x >= first->x + 1; });
    const auto [top, bottom] =
        std::minmax_element(first, end, [](const Mark& a, const Mark& b) { return a.y < b.y; });
    kept.push_back(*std::min(top, bottom));
    if (top != bottom) kept.push_back(*std::max(top, bottom));
    first = end;
  }
  return kept;
}

void draw_line(Svg& svg, const std::vector<Mark>& marks, const SeriesStyle& style) {
  std::string points;
  for (const Mark& mark : marks) points += fmt::format("{:.1f},{:.1f} ", mark.x, mark.y);
  svg.element(
      "polyline",
      fmt::format(R"(points="{}" fill="none" stroke="{}" stroke-width="{}" )"
                  R"(stroke-dasharray="{}")",
                  points, style.color,
                  marks.size() > kNoisyLength || style.marker.empty() ? 1.1 : 1.7, style.dashes));
}

void draw_band(Svg& svg, const std::vector<Mark>& marks, const SeriesStyle& style) {
  if (std::ranges::all_of(marks, [](const Mark& mark) { return mark.upper == mark.lower; })) return;
  std::string points;
  for (const Mark& mark : marks) points += fmt::format("{:.1f},{:.1f} ", mark.x, mark.upper);
  std::for_each(marks.rbegin(), marks.rend(), [&](const Mark& mark) {
    points += fmt::format("{:.1f},{:.1f} ", mark.x, mark.lower);
  });
  svg.element("polygon",
              fmt::format(R"(points="{}" fill="{}" fill-opacity="0.18")", points, style.color));
}

void draw_marker(Svg& svg, double x, double y, const SeriesStyle& style, double opacity = 1) {
  svg.element("path", fmt::format(R"(d="M{:.1f} {:.1f}{}" fill="{}" fill-opacity="{}")", x, y,
                                  style.marker.empty() ? series_style(0).marker : style.marker,
                                  style.color, opacity));
}

void draw_error_bar(Svg& svg, const Mark& mark, std::string_view color) {
  if (mark.upper == mark.lower) return;
  svg.line(mark.x, mark.upper, mark.x, mark.lower, color);
  for (const double y : {mark.upper, mark.lower}) svg.line(mark.x - 3, y, mark.x + 3, y, color);
}

bool has_markers(const Series& series) {
  return !series.is_level && !series.is_guide && (!series.shade || series.points.size() == 1) &&
         series.points.size() <= kMostMarkers;
}

void draw_curve(Svg& svg, const Series& series, const std::vector<Mark>& marks,
                const SeriesStyle& style) {
  if (marks.size() == 1 && series.is_guide) {
    const Mark& only = marks.front();
    draw_line(svg, {{only.x - 12, only.y, 0, 0}, {only.x + 12, only.y, 0, 0}}, style);
  } else if (marks.size() == 1) {
    draw_error_bar(svg, marks.front(), style.color);
  } else {
    draw_band(svg, marks, style);
    draw_line(svg, marks, style);
  }
  if (!has_markers(series)) return;
  for (const Mark& mark : marks) draw_marker(svg, mark.x, mark.y, style);
}

// The bars of one category stand side by side. A log axis has no zero to stand on, so it gets dots.
void draw_bars(Svg& svg, const Box& box, const Axes& axes, const Panel& panel,
               const std::vector<std::string>& legend) {
  struct Bar {
    Mark mark;
    SeriesStyle style;
    int side;
  };
  std::vector<std::vector<Bar>> groups(panel.columns.size());
  std::size_t most = 1;
  const double slot = box.width / static_cast<double>(groups.size());
  for (const Series& series : panel.series) {
    if (series.is_level || series.is_guide) continue;
    for (const Point& point : series.points) {
      if (is_hidden(point, series, axes)) continue;
      auto& group = groups[static_cast<std::size_t>(point.x)];
      group.push_back({marks_of({.label = "", .points = {point}}, box, axes, 0).front(),
                       style_of(series, legend), side_of(axes.y, point.y)});
      most = std::max(most, group.size());
    }
  }
  const double width = std::min(0.75 * slot / static_cast<double>(most), 48.0);
  const double zero = box.bottom() - axes.y.fraction(0) * box.height;
  for (auto& group : groups) {
    double shift = -width * (static_cast<double>(group.size()) - 1) / 2;
    for (auto& [mark, style, side] : group) {
      mark.x += shift;
      shift += width;
      if (!axes.y.is_log)
        svg.rectangle(
            {mark.x - 0.46 * width, std::min(mark.y, zero), 0.92 * width, std::abs(mark.y - zero)},
            style.color);
      draw_error_bar(svg, mark, kInk);
      if (side != 0) draw_pointer(svg, mark.x, mark.y, 0, side, style.color);
      if (axes.y.is_log && side == 0) draw_marker(svg, mark.x, mark.y, style);
    }
  }
}

void draw_series(Svg& svg, const Box& box, const Panel& panel, const Series& series,
                 const std::vector<Mark>& marks, const SeriesStyle& style) {
  if (panel.kind == Panel::Kind::curves || series.is_level) {
    draw_curve(svg, series, marks.size() > kNoisyLength ? thinned(marks) : marks, style);
  } else if (series.is_guide && panel.kind == Panel::Kind::bars) {
    const double reach = 0.45 * box.width / static_cast<double>(panel.columns.size());
    for (const Mark& mark : marks)
      draw_line(svg, {{mark.x - reach, mark.y, 0, 0}, {mark.x + reach, mark.y, 0, 0}}, style);
  } else if (series.is_guide) {
    draw_line(svg, marks, style);
  } else if (panel.kind == Panel::Kind::scatter) {
    // Many points show their density, and one alone is ringed so that it stands out from them.
    for (const Mark& mark : marks)
      draw_marker(svg, mark.x, mark.y, style, has_markers(series) ? 1 : 0.3);
    if (marks.size() == 1)
      svg.element("circle", fmt::format(R"(cx="{:.1f}" cy="{:.1f}" r="7" fill="none" stroke="{}")",
                                        marks[0].x, marks[0].y, style.color));
  }
}

}  // namespace

std::size_t hidden_points(const Panel& panel, const Axes& axes) {
  std::size_t count = 0;
  for (const Series& series : panel.series) {
    for (const Point& point : series.points) count += is_hidden(point, series, axes) ? 1 : 0;
  }
  return count;
}

std::size_t clipped_points(const Panel& panel, const Axes& axes) {
  std::size_t count = 0;
  for (const Series& series : panel.series) {
    for (const Point& point : series.points) count += is_clipped(point, series, axes) ? 1 : 0;
  }
  return count;
}

void draw_chart(Svg& svg, const Box& box, const Axes& axes, const Panel& panel,
                const std::vector<std::string>& legend) {
  for (const Tick& tick : axes.y.ticks) {
    const double y = box.bottom() - axes.y.fraction(tick.value) * box.height;
    if (!tick.label.empty()) svg.line(box.left, y, box.right(), y, "#e8e8e8");
  }
  if (panel.kind == Panel::Kind::bars) draw_bars(svg, box, axes, panel, legend);
  constexpr double kOvershoot = 100;
  const bool clips = panel.y_limits.is_set() || clipped_points(panel, axes) > 0;
  if (clips) svg.begin_clipping(box);
  for (const Series& series : panel.series) {
    draw_series(svg, box, panel, series, marks_of(series, box, axes, clips ? kOvershoot : 0),
                style_of(series, legend));
  }
  if (!clips) return;
  svg.end_clipping();
  for (const Series& series : panel.series) {
    if (panel.kind == Panel::Kind::bars && !series.is_level && !series.is_guide) continue;
    const bool is_curve = panel.kind == Panel::Kind::curves || series.is_guide;
    draw_pointers(svg, box, axes, series, is_curve && series.points.size() > 1,
                  style_of(series, legend).color);
  }
}

void draw_key(Svg& svg, double x, double y, const Panel& panel, const Axes& axes,
              const Series& series, const std::vector<std::string>& legend) {
  const SeriesStyle style = series.is_guide ? guide_style() : style_of(series, legend);
  if (panel.kind == Panel::Kind::curves || series.is_level || series.is_guide) {
    draw_line(svg, {{x, y, y, y}, {x + kKeyWidth, y, y, y}}, style);
    if (has_markers(series)) draw_marker(svg, x + kKeyWidth / 2, y, style);
  } else if (panel.kind == Panel::Kind::bars && !axes.y.is_log) {
    svg.rectangle({x + 8, y - 5, kKeyWidth - 8, 10}, style.color);
  } else {
    draw_marker(svg, x + kKeyWidth - 6, y, style);
  }
}

}  // namespace iclab::plot

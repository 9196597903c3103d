#include "plot/drawing/heat_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/error.h"
#include "plot/drawing/markup.h"

namespace iclab::plot {
namespace {

constexpr double kLargestCell = 52;
constexpr double kCellTextSize = 10;
constexpr double kShortestBar = 66;
constexpr double kRowOverlap = 0.1;
constexpr int kBlank = -1;

// 1, 2, 5, 10, ..: the first at which labels that need `room` pixels each do not touch.
std::size_t label_stride(std::size_t count, double length, double room) {
  for (std::size_t power = 1;; power *= 10) {
    for (const std::size_t stride : {power, 2 * power, 5 * power}) {
      if (length * static_cast<double>(stride) >= room * static_cast<double>(count)) return stride;
    }
  }
}

// The mean of the finite cells in block (row, column) of a grid of `down` by `across` blocks.
double block_mean(const Panel& panel, std::size_t row, std::size_t column, std::size_t down,
                  std::size_t across) {
  const std::size_t rows = panel.rows.size();
  const std::size_t columns = panel.columns.size();
  double sum = 0;
  double count = 0;
  for (std::size_t r = row * rows / down; r < (row + 1) * rows / down; ++r) {
    for (std::size_t c = column * columns / across; c < (column + 1) * columns / across; ++c) {
      const double cell = panel.cells[r * columns + c];
      if (!std::isfinite(cell)) continue;
      sum += cell;
      ++count;
    }
  }
  return count > 0 ? sum / count : NAN;
}

void write_numbers(Svg& svg, const Box& box, const Panel& panel, const ColorScale& scale) {
  const std::size_t columns = panel.columns.size();
  const double width = box.width / static_cast<double>(columns);
  const double height = box.height / static_cast<double>(panel.rows.size());
  // All cells get the same number of decimals, unless the values are very small or large.
  const double reach = std::max(std::abs(scale.low()), std::abs(scale.high()));
  const int decimals = 2 + (reach < 0.1 ? 1 : 0) + (reach < 0.01 ? 1 : 0);
  const auto text = [&](double cell) {
    if (reach < 0.001 || reach >= 10) return number_text(cell, 2);
    return (cell <= -0.5 * std::pow(10, -decimals) ? "\u2212" : "") +
           fmt::format("{:.{}f}", std::abs(cell), decimals);
  };
  const auto fits = [&](double cell) {
    return !std::isfinite(cell) || text_width(text(cell), kCellTextSize) + 2 <= width;
  };
  if (height < kCellTextSize + 4 || width < 22 || !std::ranges::all_of(panel.cells, fits)) return;
  for (std::size_t i = 0; i < panel.cells.size(); ++i) {
    const double cell = panel.cells[i];
    if (!std::isfinite(cell)) continue;
    const std::size_t row = i / columns;
    svg.text(box.left + (static_cast<double>(i % columns) + 0.5) * width,
             box.top + (static_cast<double>(row) + 0.5) * height, text(cell),
             {.size = kCellTextSize, .color = scale.is_dark(scale.level(cell)) ? "#fff" : "#000"});
  }
}

// The edges between an outlined cell and one that is not, or the frame. Red on white stands out
// from every colour of the scales.
void draw_outline(Svg& svg, const Box& box, const Panel& panel) {
  const Index columns = std::ssize(panel.columns);
  const Index rows = std::ssize(panel.rows);
  const double width = box.width / static_cast<double>(columns);
  const double height = box.height / static_cast<double>(rows);
  const auto inside = [&](Index r, Index c) {
    return r >= 0 && r < rows && c >= 0 && c < columns && panel.outlined[r * columns + c];
  };
  std::string path;
  for (Index r = 0; r <= rows; ++r) {
    for (Index c = 0; c <= columns; ++c) {
      const std::string corner =
          fmt::format("M{:.1f} {:.1f}", box.left + static_cast<double>(c) * width,
                      box.top + static_cast<double>(r) * height);
      if (inside(r, c) != inside(r - 1, c)) path += fmt::format("{}h{:.1f}", corner, width);
      if (inside(r, c) != inside(r, c - 1)) path += fmt::format("{}v{:.1f}", corner, height);
    }
  }
  for (const auto& [color, size] : {std::pair("#fff", 4), std::pair("#c00", 2)}) {
    svg.element(
        "path",
        fmt::format(R"(d="{}" stroke="{}" stroke-width="{}" stroke-linecap="square" fill="none")",
                    path, color, size));
  }
}

ColorScale scale_of_cells(const Panel& panel, std::span<const Panel> all) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const Panel& other : all) {
    if (other.family != panel.family) continue;
    for (const double cell : other.cells) {
      if (!std::isfinite(cell)) continue;
      low = std::min(low, cell);
      high = std::max(high, cell);
    }
  }
  if (low > high) return {0, 1};
  if (low > 0 && low < 0.1 * high) low = 0;
  // Rounded outwards, so that a bar that reaches 0.998 has a tick at 1.
  const double unit = std::pow(10, std::floor(std::log10(high - low)) - 1);
  if (!std::isnormal(unit)) return {low, high};
  return {std::floor(low / unit) * unit, std::ceil(high / unit) * unit};
}

}  // namespace

Box heat_map_size(const Panel& panel, const Box& most) {
  const auto columns = static_cast<double>(panel.columns.size());
  const auto rows = static_cast<double>(panel.rows.size());
  const double cell = std::min({most.width / columns, most.height / rows, kLargestCell});
  return {.width = std::max(cell * columns, std::min(most.width / 2, kLargestCell * columns)),
          .height = std::max(cell * rows, std::min(most.height / 2, kLargestCell * rows / 2))};
}

Axes heat_map_axes(const Panel& panel, const Box& size) {
  // Wider labels are slanted.
  const double widest = category_axis(panel.columns).widest_label();
  const double room = widest > 40 ? 20 : 1.3 * widest + 6;
  Axes axes{category_axis(panel.columns, label_stride(panel.columns.size(), size.width, room)),
            category_axis(panel.rows, label_stride(panel.rows.size(), size.height, kTickSize + 4))};
  for (Tick& tick : axes.y.ticks) tick.value = axes.y.high - 0.5 - tick.value;  // from the top
  return axes;
}

ColorScale color_scale(const Panel& panel, std::span<const Panel> all) {
  const auto& [low, high] = panel.color_limits;
  if (low && high) return ColorScale::between(*low, *high);
  const ColorScale free = scale_of_cells(panel, all);
  if (!panel.color_limits.is_set()) return free;
  // Around zero, one limit stands for both ends.
  const double reach = low ? -*low : high.value_or(0);
  if (free.low() < 0 && free.high() > 0 && reach > 0) return ColorScale::between(-reach, reach);
  if (low.value_or(free.low()) >= high.value_or(free.high()))
    throw UsageError("every cell lies beyond that limit; give both --color-min and --color-max");
  return ColorScale::between(low.value_or(free.low()), high.value_or(free.high()));
}

std::size_t saturated_cells(const Panel& panel, const ColorScale& scale) {
  if (!panel.color_limits.is_set()) return 0;
  return std::ranges::count_if(panel.cells, [&](double cell) {
    return std::isfinite(cell) && (cell < scale.low() || cell > scale.high());
  });
}

void draw_heat_map(Svg& svg, const Box& box, const Panel& panel, const ColorScale& scale,
                   std::size_t most_cells) {
  const std::size_t down = std::min(panel.rows.size(), most_cells);
  const std::size_t across = std::min(panel.columns.size(), most_cells);
  // One path per colour, with a stroke for each run of cells, keeps the file small.
  std::map<int, std::string> paths;
  std::vector<int> levels(across);
  for (std::size_t row = 0; row < down; ++row) {
    for (std::size_t column = 0; column < across; ++column) {
      const double mean = block_mean(panel, row, column, down, across);
      levels[column] = std::isnan(mean) ? kBlank : scale.level(mean);
    }
    for (std::size_t begin = 0, end = 0; begin < across; begin = end) {
      while (end < across && levels[end] == levels[begin]) ++end;
      paths[levels[begin]] += fmt::format("M{} {}h{}", begin, row, end - begin);
    }
  }
  const double height = box.height / static_cast<double>(down);
  const std::string placing =
      fmt::format("matrix({:.4f} 0 0 {:.4f} {:.1f} {:.2f})",
                  box.width / static_cast<double>(across), height, box.left, box.top + height / 2);
  // Rows that only touch leave a white seam where their edge runs through the middle of pixels.
  const double thickness = 1 + kRowOverlap / height;
  for (const auto& [level, path] : paths) {
    svg.element("path", fmt::format(R"(d="{}" stroke="{}" stroke-width="{:.4f}" transform="{}" )"
                                    R"(shape-rendering="crispEdges")",
                                    path, level == kBlank ? "#d9d9d9" : scale.color(level),
                                    thickness, placing));
  }
  write_numbers(svg, box, panel, scale);
  if (!panel.outlined.empty()) draw_outline(svg, box, panel);
}

void draw_color_bar(Svg& svg, const Box& beside, const ColorScale& scale,
                    const std::string& label) {
  const Box bar{beside.right() + 12, beside.top, 11, std::max(beside.height, kShortestBar)};
  const double step = bar.height / ColorScale::kLevels;
  for (int level = 0; level < ColorScale::kLevels; ++level)  // each covers the last: no seams
    svg.rectangle({bar.left, bar.top, bar.width, bar.height - level * step}, scale.color(level));
  svg.rectangle(bar, "none", kInk);
  Axis axis;  // one tick would not give the scale, and room for six always gives two
  for (int most = std::clamp(static_cast<int>(bar.height / 22), 3, 6);
       axis.ticks.size() < 2 && most <= 6; ++most)
    axis = linear_axis(scale.low(), scale.high(), most, 0);
  for (const Tick& tick : axis.ticks) {
    const double y = bar.bottom() - axis.fraction(tick.value) * bar.height;
    svg.line(bar.right(), y, bar.right() + 3, y);
    svg.text(bar.right() + 5, y, tick.label, {.anchor = "start"});
  }
  svg.text(bar.right() + std::min(axis.widest_label(), 44.0) + 16, bar.top + bar.height / 2,
           shortened(label, kLabelSize, bar.height + 40), {.size = kLabelSize, .angle = 90});
}

}  // namespace iclab::plot

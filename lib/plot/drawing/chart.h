#pragma once

#include <span>

#include "plot/drawing/axis.h"
#include "plot/drawing/svg.h"
#include "plot/figure.h"

// Panels of curves, bars and scattered points.
namespace iclab::plot {

struct Axes {
  Axis x;
  Axis y;
};

// The axes of a panel of that size, which also hold the data of its family.
Axes chart_axes(const Panel& panel, std::span<const Panel> all, const Box& size);
// The number of points that are not positive on a log axis, and so are not drawn.
std::size_t hidden_points(const Panel& panel, const Axes& axes);
// The number of the others that lie beyond an end of an axis.
std::size_t clipped_points(const Panel& panel, const Axes& axes);

void draw_chart(Svg& svg, const Box& box, const Axes& axes, const Panel& panel,
                const std::vector<std::string>& legend);

// A sample of a series for the legend, from (x, y) to the right.
inline constexpr double kKeyWidth = 30;
void draw_key(Svg& svg, double x, double y, const Panel& panel, const Axes& axes,
              const Series& series, const std::vector<std::string>& legend);

}  // namespace iclab::plot

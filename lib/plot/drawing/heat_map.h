#pragma once

#include <span>

#include "plot/drawing/chart.h"
#include "plot/drawing/colors.h"

namespace iclab::plot {

// A size within `most` at which the cells are not stretched far.
Box heat_map_size(const Panel& panel, const Box& most);
Axes heat_map_axes(const Panel& panel, const Box& size);
// The scale that holds the cells of the panel's family, or ends at the panel's limits.
ColorScale color_scale(const Panel& panel, std::span<const Panel> all);
// The number of cells beyond an end of the scale.
std::size_t saturated_cells(const Panel& panel, const ColorScale& scale);

// Blocks of cells are averaged so that no side has more than `most_cells`.
void draw_heat_map(Svg& svg, const Box& box, const Panel& panel, const ColorScale& scale,
                   std::size_t most_cells);

// What a colour bar takes up to the right of `beside`.
inline constexpr double kColorBarWidth = 86;
void draw_color_bar(Svg& svg, const Box& beside, const ColorScale& scale, const std::string& label);

}  // namespace iclab::plot

#pragma once

#include "plot/figure.h"

namespace iclab::plot {

// The levels go from the bottom up. An edge is as wide as its effect is large.
std::string graph_svg(const EdgeGraph& graph, const std::string& title, const Layout& layout);

}  // namespace iclab::plot

#pragma once

#include "plot/options.h"
#include "plot/table.h"

namespace iclab::plot {

// Whether these are the rows of `attribute --by edge`, and no option asks for another figure.
bool wants_edge_figure(const Table& table, const PlotOptions& options);
// The strongest edges as a graph.
Figure edge_figure(const Table& table, const PlotOptions& options);

}  // namespace iclab::plot

#pragma once

#include "plot/options.h"
#include "plot/table.h"

namespace iclab::plot {

Figure row_figure(Table table, const PlotOptions& options);

}  // namespace iclab::plot

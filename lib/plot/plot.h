#pragma once

#include <string>
#include <vector>

#include "plot/options.h"

namespace iclab::plot {

// The figure for the rows or the tensors of these files; of standard input if there are none.
Figure read_figure(const std::vector<std::string>& paths, const PlotOptions& options);

}  // namespace iclab::plot

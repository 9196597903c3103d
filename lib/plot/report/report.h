#pragma once

#include <string>
#include <vector>

#include "plot/options.h"

namespace iclab::plot {

// One HTML page, which needs no other file, from the `check` rows of these files.
std::string report_page(const std::vector<std::string>& paths, const PlotOptions& options);

}  // namespace iclab::plot

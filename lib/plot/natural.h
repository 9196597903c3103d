#pragma once

#include "plot/mapping.h"

namespace iclab::plot {

// The rows, in sorts that have different natural figures.
std::vector<Rows> sorts_of_rows(const Table& table, const PlotOptions& options);
// The figure for rows of one sort. A column that is `taken` is not put on x.
Mapping natural_mapping(const Table& table, const Rows& rows, const Columns& taken);

}  // namespace iclab::plot

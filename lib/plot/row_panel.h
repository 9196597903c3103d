#pragma once

#include "plot/mapping.h"

namespace iclab::plot {

// The data of one panel, from those of the mapping's rows that belong to it.
Panel row_panel(const Table& table, const Mapping& mapping, const Rows& rows);
// The label of the series that a row is in; empty if there is only one.
std::string series_label(const Table& table, const Mapping& mapping, Row row);

}  // namespace iclab::plot

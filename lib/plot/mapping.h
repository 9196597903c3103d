#pragma once

#include "plot/options.h"
#include "plot/table.h"

namespace iclab::plot {

// Which column goes where, for rows that make one kind of panel.
struct Mapping {
  const std::string& value() const { return kind == Panel::Kind::heat_map ? color : y; }

  Rows rows;
  Panel::Kind kind = Panel::Kind::curves;
  std::string x{};  // for bars it may be empty: then each series is a category
  std::string y{};
  std::string color{};
  Columns series{};
  Columns panels{};
  Scale x_scale = Scale::automatic;
  Scale y_scale = Scale::automatic;
  bool rises = false;  // the rows of a heat map go from the bottom up
  std::string outline{};
};

// The options, completed by what is natural for the rows. There are several mappings if the rows
// are of several sorts, such as attention patterns and their statistics.
std::vector<Mapping> choose_mappings(const Table& table, const PlotOptions& options);

}  // namespace iclab::plot

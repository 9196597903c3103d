#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/value.h"
#include "sweep/run.h"

namespace iclab::sweep {

// The row without its arrays, if it has a number to average.
std::optional<Value> averageable(Value row);

// A first look at all the rows of a sweep. It finds the axes whose tags would overwrite a field,
// and the columns that tell the rows of one run apart.
class Survey {
 public:
  Survey(Names axes, const std::vector<Run>& runs);
  void add(const Run& run, const std::vector<Value>& rows);

  // A field for each axis. Those that are displaced go into the object `sweep`.
  Value tags_of(const Run& run) const;
  // The columns of the axes other than `seed`, whose runs are averaged together.
  Names cell_columns() const;
  // The columns to group by; none if no row has a value.
  Names group_columns() const;
  Names notes() const;

 private:
  Value point_of(const Run& run) const;

  Names axes_;
  Names displaced_;
  std::map<std::string, std::string> kept_as_text_;  // axes, and their values that are one number
  std::set<std::pair<Names, std::size_t>> shapes_;   // of runs seen: their varying columns and rows
  std::set<std::string> telling_columns_;
  Index valued_ = 0;
  Index valueless_ = 0;
};

}  // namespace iclab::sweep

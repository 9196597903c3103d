#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.h"

namespace iclab {

// The columns of a CSV file that a task uses, as numbers. The target is the last.
struct NumericTable {
  std::vector<std::string> columns;
  std::vector<double> values;  // [rows, columns]

  Index width() const { return std::ssize(columns); }
  Index rows() const { return std::ssize(values) / width(); }
  std::span<const double> row(Index r) const {
    return std::span(values).subspan(r * width(), width());
  }
};

// Columns without a name, such as the index that pandas writes, are left out with a warning.
NumericTable parse_numeric_table(std::string_view text, const std::string& file_name,
                                 const std::string& target,
                                 const std::vector<std::string>& ignored);

struct RowSplit {
  std::vector<Index> train;
  std::vector<Index> test;
};

// A fifth of the rows for testing. Identical rows stay on one side.
RowSplit split_rows(const NumericTable& table, Index world_seed);

}  // namespace iclab

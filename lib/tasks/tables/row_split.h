#pragma once

#include <cstdint>
#include <vector>

#include "core/index.h"

namespace iclab {

using RowNumber = std::uint32_t;  // half an Index, as there are several for each row

struct RowSplit {
  std::vector<RowNumber> train;
  std::vector<RowNumber> test;
};

// A fifth of the rows for testing. Rows with equal `hashes` stay on one side.
RowSplit split_rows(std::vector<std::size_t> hashes, Index world_seed);

}  // namespace iclab

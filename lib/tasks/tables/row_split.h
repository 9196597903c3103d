#pragma once

#include <cstdint>
#include <vector>

#include "tasks/trained_data.h"

namespace iclab {

using RowNumber = std::uint32_t;  // half an Index, as there are several for each row

enum class SplitBy { position, content };
inline std::vector<std::string> names_of(SplitBy /*unused*/) { return {"position", "content"}; }

struct RowSplit {
  std::vector<RowNumber> train;
  std::vector<RowNumber> test;
};

// That share of the rows for testing. Rows with equal `hashes` stay on one side.
RowSplit split_rows(std::vector<std::size_t> hashes, Index world_seed, double test_share);

// A row is for testing with probability `test_share`, by its key and the seed alone. So copies stay
// together, and no row changes sides when others are added, removed or reordered.
RowSplit split_by_content(std::span<const RowKey> keys, Index world_seed, double test_share);

// Takes the rows that a model was trained on off the test side, and returns how many those were.
// If they were over a tenth of it, this is not the model's split, and all unseen rows are tested.
Index keep_from_test(RowSplit& split, const std::vector<bool>& is_trained);

}  // namespace iclab

#include "tasks/tables/row_split.h"

#include <algorithm>
#include <numeric>

#include "math/random.h"

namespace iclab {

RowSplit split_rows(std::vector<std::size_t> hashes, Index world_seed) {
  const Index rows = std::ssize(hashes);
  std::vector<RowNumber> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](RowNumber row) { return std::pair(hashes.at(row), row); });
  std::vector<RowNumber> next_twin(rows);  // the next identical row; 0 after the last
  std::vector<bool> is_later_twin(rows);
  for (Index i = 1; i < rows; ++i) {
    if (hashes[order[i - 1]] != hashes[order[i]]) continue;
    next_twin[order[i - 1]] = order[i];
    is_later_twin[order[i]] = true;
  }
  hashes = std::vector<std::size_t>();  // frees them before the sides are allocated

  // Shuffled in the file's order, so that the choice of columns matters only through the twins.
  std::iota(order.begin(), order.end(), 0);
  Random(random_streams(world_seed, Purpose::row_split, 0)).shuffle(std::span(order));
  const std::size_t test_rows = (order.size() + 2) / 5;
  RowSplit split;
  split.train.reserve(order.size());
  std::vector<RowNumber> twins;
  for (const RowNumber row : order) {
    if (is_later_twin[row]) continue;
    twins.assign(1, row);
    while (next_twin[twins.back()] != 0) twins.push_back(next_twin[twins.back()]);
    auto& side = split.test.size() + twins.size() <= test_rows ? split.test : split.train;
    side.insert(side.end(), twins.begin(), twins.end());
  }
  return split;
}

}  // namespace iclab

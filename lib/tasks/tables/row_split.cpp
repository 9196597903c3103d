#include "tasks/tables/row_split.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "math/random.h"

namespace iclab {

RowSplit split_rows(std::vector<std::size_t> hashes, Index world_seed, double test_share) {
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
  const auto test_rows =
      static_cast<std::size_t>(std::llround(test_share * static_cast<double>(rows)));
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

RowSplit split_by_content(std::span<const RowKey> keys, Index world_seed, double test_share) {
  RowSplit split;
  for (RowNumber row = 0; row < keys.size(); ++row) {
    const RowKey drawn = row_key_of(fmt::format("{} {}", world_seed, keys[row]));
    const double uniform = std::ldexp(static_cast<double>(drawn), -48);
    (uniform < test_share ? split.test : split.train).push_back(row);
  }
  return split;
}

Index keep_from_test(RowSplit& split, const std::vector<bool>& is_trained) {
  const auto move_rows = [&](auto& from, std::vector<RowNumber>& to, bool trained) {
    const auto stays = [&](RowNumber row) { return is_trained[row] != trained; };
    const auto moving = std::stable_partition(from.begin(), from.end(), stays);
    to.insert(to.end(), moving, from.end());
    from.erase(moving, from.end());
  };
  std::vector<RowNumber> seen;
  move_rows(split.test, seen, true);
  const std::size_t unseen = split.test.size();
  if (9 * seen.size() > unseen) move_rows(split.train, split.test, false);
  if (split.test.size() > unseen) split.train.insert(split.train.end(), seen.begin(), seen.end());
  return std::ssize(seen);
}

}  // namespace iclab

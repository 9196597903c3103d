#include "tasks/numeric_table.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "core/text.h"
#include "kernels/random.h"
#include "records/csv.h"

namespace iclab {
namespace {

// The indices of the inputs, and then of the target.
std::vector<Index> used_columns(const std::vector<std::string>& header, const std::string& target,
                                const std::vector<std::string>& ignored) {
  const auto index_of = [&](const std::string& name) -> Index {
    const auto found = std::ranges::find(header, name);
    if (found == header.end()) fail_unknown("column", name, header);
    return found - header.begin();
  };
  if (target.empty()) throw UsageError("--target must name one of the columns: {}", join(header));
  if (std::ranges::count(ignored, target) > 0) throw UsageError("--ignore names the target");
  std::ranges::for_each(ignored, index_of);
  const Index target_column = index_of(target);
  std::vector<Index> used;
  for (Index c = 0; c < std::ssize(header); ++c) {
    if (header[c].empty()) {
      warn(fmt::format("column {} has no name and is left out", c + 1));
    } else if (header[c] != target && std::ranges::count(ignored, header[c]) == 0) {
      used.push_back(c);
    }
  }
  used.push_back(target_column);
  if (used.size() == 1) throw UsageError("no column is left as an input");
  return used;
}

}  // namespace

NumericTable parse_numeric_table(std::string_view text, const std::string& file_name,
                                 const std::string& target,
                                 const std::vector<std::string>& ignored) {
  constexpr double kLargest = 1e150;  // whose square still sums
  CsvReader reader(text, file_name);
  const auto used =
      at_place(file_name, [&] { return used_columns(reader.header(), target, ignored); });
  NumericTable table;
  for (const Index c : used) table.columns.push_back(reader.header()[c]);
  for (std::vector<std::string> cells; reader.next(cells);) {
    for (const Index c : used) {
      const auto number = parse_number(trim(cells[c]));
      if (!number || std::abs(*number) > kLargest) {
        throw UsageError(
            "{}: column {} holds {} where a number such as 1234.5 is needed; fix the cell{}",
            reader.place(), excerpt(reader.header()[c]),
            cells[c].empty() ? "nothing" : excerpt(cells[c]),
            c == used.back() ? "" : " or --ignore the column");
      }
      table.values.push_back(*number);
    }
  }
  if (table.values.empty()) throw UsageError("{}: has no rows under its header", file_name);
  return table;
}

RowSplit split_rows(const NumericTable& table, Index world_seed) {
  std::vector<Index> order(table.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index a, Index b) {
    return std::ranges::lexicographical_compare(table.row(a), table.row(b));
  });
  std::vector<std::span<const Index>> twins(table.rows());  // the rows identical to each
  for (Index first = 0, end = 1; first < table.rows(); first = end++) {
    while (end < table.rows() && std::ranges::equal(table.row(order[first]), table.row(order[end])))
      ++end;
    for (Index i = first; i < end; ++i)
      twins[order[i]] = std::span(order).subspan(first, end - first);
  }
  // Shuffled in the file's order, so that the choice of columns matters only through the twins.
  std::vector<Index> shuffled(table.rows());
  std::iota(shuffled.begin(), shuffled.end(), 0);
  Random(random_streams(world_seed, Purpose::row_split, 0)).shuffle(std::span(shuffled));
  const Index test_rows = (table.rows() + 2) / 5;
  RowSplit split;
  for (const Index row : shuffled) {
    const auto group = twins[row];
    if (row != group.front()) continue;
    auto& side = std::ssize(split.test) + std::ssize(group) <= test_rows ? split.test : split.train;
    side.insert(side.end(), group.begin(), group.end());
  }
  return split;
}

}  // namespace iclab

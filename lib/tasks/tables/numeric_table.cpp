#include "tasks/tables/numeric_table.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "core/signals.h"
#include "core/text.h"
#include "io/files/text_encoding.h"
#include "tasks/tables/column_choice.h"
#include "tasks/tables/row_keys.h"

namespace iclab {

NumericTable::NumericTable(std::string text, const std::string& file_name,
                           const TableOptions& options, const TableSchema& known)
    : text_(std::move(text)),
      name_(file_name),
      rules_(options.cell_rules()),
      reader_(text_, file_name, options.csv_hints()) {
  auto followed = at_place(name_, [&] { return known_columns(reader_.header(), options, known); });
  columns_ = at_place(name_, [&] { return wanted_columns(reader_.header(), options); });
  has_known_columns_ = !followed.empty();
  if (has_known_columns_) {
    columns_ = std::move(followed);
    rules_.most_categories = kMostCategories;
  }
  const auto surveys = survey(options);
  notes_ = reader_.notes();
  if (offsets_.empty() && unlabelled_ == 0)
    throw UsageError("{}: has no rows under its header", name_);
  const auto settle = has_known_columns_ ? settle_known_columns : settle_columns;
  SettledColumns settled =
      at_place(name_, [&] { return settle(columns_, surveys, options, reader_); });
  columns_ = std::move(settled.used);
  std::ranges::move(settled.notes, std::back_inserter(notes_));
  check_rows(options.on_missing.value_or(OnMissing::impute));
}

std::vector<ColumnSurvey> NumericTable::survey(const TableOptions& options) {
  const Index lines = count_line_ends(text_) + 1;
  if (lines > std::numeric_limits<RowNumber>::max())
    throw UsageError("{}: has more than 2^32 lines; use a part of it", name_);
  offsets_.reserve(lines);
  std::vector<ColumnSurvey> surveys(columns_.size(), ColumnSurvey(rules_));
  std::vector<double> gaps;
  for (const std::string& word : options.missing) {
    const auto number = parse_number(word);
    if (number && options.missing_by_value) gaps.push_back(*number);
  }
  for (std::vector<std::string> cells; reader_.next(cells);) {
    throw_if_interrupted();
    if (!gaps.empty()) add_gap_spellings(cells, gaps);
    if (options.on_missing != OnMissing::refuse &&
        rules_.is_missing(cells[columns_.back().place])) {
      ++unlabelled_;
      for (std::size_t c = 0; c < columns_.size() && !options.gaps_end_counts; ++c)
        surveys[c].pass_over(cells[columns_[c].place]);
      continue;
    }
    offsets_.push_back(reader_.offset());
    for (std::size_t c = 0; c < columns_.size(); ++c) surveys[c].add(cells[columns_[c].place]);
  }
  return surveys;
}

void NumericTable::add_gap_spellings(const std::vector<std::string>& cells,
                                     std::span<const double> gaps) {
  for (const TableColumn& column : columns_) {
    const std::string& cell = cells[column.place];
    const WrittenNumber written = read_written_number(cell);
    const DecimalMark likely = written.with_point ? DecimalMark::point : DecimalMark::comma;
    const auto number = written.with(rules_.decimal.value_or(likely));
    if (!number || std::ranges::count(gaps, *number) == 0 || rules_.is_missing(cell)) continue;
    rules_.missing.push_back(cell);
    has_respelled_gaps_ = true;
  }
}

void NumericTable::read_at(Index offset, std::vector<std::string>& cells,
                           std::span<double> values) const {
  reader_.read_at(offset, cells);
  for (std::size_t c = 0; c < columns_.size(); ++c)
    values[c] = columns_[c].value_of(cells[columns_[c].place], rules_);
}

void NumericTable::read_row(Index row, std::vector<std::string>& cells,
                            std::span<double> values) const {
  read_at(offsets_[row], cells, values);
}

void NumericTable::check_rows(OnMissing on_missing) {
  std::vector<std::string> cells;
  std::vector<double> values(columns_.size());
  std::vector<Index> gaps(columns_.size());
  Index incomplete = 0;
  hashes_.reserve(offsets_.size());
  keys_.reserve(offsets_.size());
  RowKeyMaker key_maker(names_in(columns_), reader_.header(), columns_);
  const auto check = [&](Index offset) {
    throw_if_interrupted();
    read_at(offset, cells, values);
    const auto gap = std::ranges::find_if(values, [&](const double& value) {
      return std::isnan(value) && !columns_[&value - values.data()].is_withheld;
    });
    if (gap != values.end() && on_missing == OnMissing::refuse) {
      throw UsageError("column {} has no value; fill it in, or see --on-missing",
                       excerpt(columns_[gap - values.begin()].name));
    }
    if (std::isnan(values.back())) return void(++unlabelled_);
    if (gap != values.end() && on_missing == OnMissing::drop) return void(++incomplete);
    for (std::size_t c = 0; c < values.size(); ++c) {
      gaps[c] += std::isnan(values[c]) ? 1 : 0;
      values[c] += 0.0;  // so that -0 has the bytes of 0
    }
    offsets_[hashes_.size()] = offset;
    keys_.push_back(key_maker.key_of(cells));
    hashes_.push_back(std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)}));
  };
  for (const Index offset : offsets_) {
    try {
      check(offset);
    } catch (const UsageError& error) {  // finding the line takes a pass over the text
      throw UsageError("{}: {}", reader_.place_of(offset), error.what());
    }
  }
  offsets_.resize(hashes_.size());
  if (offsets_.empty()) throw UsageError("{}: every row lacks a value", name_);

  const auto note = [&](Index count, const std::string& what) {
    if (count > 0)
      notes_.push_back(fmt::format("{} {} {}", count, count > 1 ? "rows" : "row", what));
  };
  note(unlabelled_, "without a target: left out");
  note(incomplete, "with a missing input: left out");
  for (std::size_t c = 0; c < columns_.size(); ++c)
    note(gaps[c], fmt::format("without {}: given its training mean", excerpt(columns_[c].name)));
}

RowSplit NumericTable::split(SplitBy split_by, Index world_seed, double test_share) {
  if (split_by == SplitBy::position) return split_rows(std::move(hashes_), world_seed, test_share);
  hashes_ = std::vector<std::size_t>();
  RowSplit split = split_by_content(keys_, world_seed, test_share);
  // In the order of their keys, the prompts do not depend on the order of the file either.
  for (auto* side : {&split.train, &split.test})
    std::ranges::stable_sort(*side, {}, [&](RowNumber row) { return keys_[row]; });
  return split;
}

std::vector<RowKey> NumericTable::keys_of(const Names& columns, const Names& header) const {
  if (columns == names_in(columns_) && header == reader_.header()) return keys_;
  RowKeyMaker key_maker(columns, header, columns_);
  std::vector<RowKey> keys;
  std::vector<std::string> cells;
  for (const Index offset : offsets_) {
    throw_if_interrupted();
    reader_.read_at(offset, cells);
    keys.push_back(key_maker.key_of(cells));
  }
  return keys;
}

bool NumericTable::has_values_at(Index place) const {
  std::vector<std::string> cells;
  return std::ranges::any_of(offsets_, [&](Index offset) {
    reader_.read_at(offset, cells);
    return !rules_.is_missing_number(cells[place]);
  });
}

}  // namespace iclab

#include "tasks/tables/numeric_table.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "core/signals.h"
#include "core/text.h"
#include "io/files/text_encoding.h"
#include "tasks/tables/column_choice.h"

namespace iclab {

NumericTable::NumericTable(std::string text, const std::string& file_name,
                           const TableOptions& options)
    : text_(std::move(text)),
      name_(file_name),
      rules_(options.cell_rules()),
      reader_(text_, file_name, options.csv_hints()),
      columns_(at_place(file_name, [&] { return wanted_columns(reader_.header(), options); })) {
  const auto surveys = survey(options);
  notes_ = reader_.notes();
  if (offsets_.empty() && unlabelled_ == 0)
    throw UsageError("{}: has no rows under its header", name_);
  SettledColumns settled =
      at_place(name_, [&] { return settle_columns(columns_, surveys, options, reader_); });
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
  for (std::vector<std::string> cells; reader_.next(cells);) {
    throw_if_interrupted();
    if (options.on_missing != OnMissing::refuse &&
        rules_.is_missing(cells[columns_.back().place])) {
      ++unlabelled_;
      continue;
    }
    offsets_.push_back(reader_.offset());
    for (std::size_t c = 0; c < columns_.size(); ++c) surveys[c].add(cells[columns_[c].place]);
  }
  return surveys;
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
  const auto check = [&](Index offset) {
    throw_if_interrupted();
    read_at(offset, cells, values);
    const auto gap = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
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

RowSplit NumericTable::split(Index world_seed) {
  return split_rows(std::move(hashes_), world_seed);
}

}  // namespace iclab

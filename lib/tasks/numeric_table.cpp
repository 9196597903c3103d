#include "tasks/numeric_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/signals.h"
#include "core/text.h"
#include "kernels/random.h"
#include "records/text_encoding.h"

namespace iclab {
namespace {

CsvHints hints_of(const TableOptions& options) {
  CsvHints hints{
      .header_line = options.header_line, .may_have_titles = true, .column = options.target};
  if (options.separator) hints.separator = ",;\t|"[static_cast<int>(*options.separator)];
  return hints;
}

// The column of exactly that name, or else the only one that differs in case or in its gaps.
Index column_named(const std::vector<std::string>& header, const std::string& name) {
  if (const auto exact = std::ranges::find(header, name); exact != header.end())
    return exact - header.begin();
  std::vector<std::string> alike;
  std::ranges::copy_if(header, std::back_inserter(alike), [&](const std::string& column) {
    return folded_name(column) == folded_name(name);
  });
  if (alike.size() == 1) return std::ranges::find(header, alike[0]) - header.begin();
  if (alike.size() > 1)
    throw UsageError("{} may be {}; spell it as the header does", excerpt(name),
                     join(alike, " or "));
  if (std::ranges::any_of(header,
                          [](const auto& cell) { return parse_number(cell).has_value(); })) {
    throw UsageError(
        "no column is named {}, and the first line holds numbers ({}); add a header line",
        excerpt(name), excerpt(join(header)));
  }
  fail_unknown("column", name, header);
}

bool names_column(const std::vector<std::string>& names, const std::vector<std::string>& header,
                  Index place) {
  return std::ranges::count(names, place,
                            [&](const auto& name) { return column_named(header, name); }) > 0;
}

// The inputs that the options leave, and then the target.
std::vector<TableColumn> wanted_columns(const std::vector<std::string>& header,
                                        const TableOptions& options) {
  if (options.target.empty())
    throw UsageError("--target must name one of the columns: {}", join(header));
  const Index target = column_named(header, options.target);
  if (header.size() == 1)
    throw UsageError("has one column; columns are separated by commas, semicolons, tabs or bars");
  if (names_column(options.ignored, header, target)) throw UsageError("--ignore names the target");
  std::vector<TableColumn> columns;
  for (Index c = 0; c < std::ssize(header); ++c) {
    if (c != target && !names_column(options.ignored, header, c)) columns.push_back({header[c], c});
  }
  columns.push_back({header[target], target});
  return columns;
}

ColumnKind kind_of_column(const TableColumn& column, bool is_target, const ColumnSurvey& survey,
                          const TableOptions& options, const std::vector<std::string>& header) {
  const bool is_numeric = names_column(options.numeric, header, column.place);
  const bool is_categorical = names_column(options.categorical, header, column.place);
  if (is_numeric && is_categorical)
    throw UsageError("--numeric and --categorical both name {}", excerpt(column.name));
  ColumnKind kind = is_categorical ? ColumnKind::categories : survey.kind(column.name, is_target);
  if (is_numeric) kind = ColumnKind::numbers;
  if (column.name.empty() && kind != ColumnKind::empty) kind = ColumnKind::identifier;
  if (is_target && kind == ColumnKind::empty)
    throw UsageError("the target {} has no values", excerpt(column.name));
  if (is_target && kind == ColumnKind::categories && survey.categories().size() == 1)
    throw UsageError("the target {} has only one class", excerpt(column.name));
  if (kind == ColumnKind::categories && survey.has_too_many_categories()) {
    throw UsageError(
        "column {} has too many different values for categories; raise --max-categories, or give "
        "it to --numeric to see which cell is no number",
        excerpt(column.name));
  }
  return kind;
}

// Empty for a column that is used as it stands.
std::string note_on(const TableColumn& column, bool is_target) {
  const std::string name = excerpt(column.name);
  if (column.name.empty()) {
    return column.kind == ColumnKind::empty
               ? ""
               : fmt::format("column {} has no name, and is left out", column.place + 1);
  }
  switch (column.kind) {
    case ColumnKind::numbers:
      return "";
    case ColumnKind::empty:
      return fmt::format("column {} is empty, and is left out", name);
    case ColumnKind::constant:
      return fmt::format("column {} is the same word in every row, and is left out", name);
    case ColumnKind::identifier:
      return fmt::format("column {} looks like an identifier, and is left out; --numeric keeps it",
                         name);
    case ColumnKind::text:
      return fmt::format(
          "column {} is free text, dates or identifiers, and is left out; see --categorical", name);
    case ColumnKind::categories:
      break;
  }
  const std::string values = excerpt(join(column.categories));
  if (column.is_tick()) return fmt::format("column {} is 1 for {}, and else 0", name, values);
  const auto twin = std::ranges::adjacent_find(column.categories, {}, folded_name);
  return fmt::format(
      "{} {} has {} {}: {}{}{}", is_target ? "the target" : "column", name,
      column.categories.size(), is_target ? "classes" : "categories", values,
      twin == column.categories.end()
          ? ""
          : fmt::format("; {} and {} count as two", excerpt(twin[0]), excerpt(twin[1])),
      is_target ? "; train with --loss cross-entropy" : "");
}

}  // namespace

void TableOptions::declare_columns(Options& options) {
  options.add("target", target, "the column to predict").shown_as("COLUMN");
  options.add("ignore", ignored, "a column to leave out").shown_as("COLUMN");
}

void TableOptions::declare_reading(Options& options) {
  options
      .add("categorical", categorical, "a column whose values are names, even if they are numbers")
      .shown_as("COLUMN");
  options.add("numeric", numeric, "a column of numbers, even if it looks like an identifier")
      .shown_as("COLUMN");
  options.add("max-categories", most_categories, {2, 4096},
              "a column with more different words is free text; unset, 32");
  options.add("missing", missing, "a cell that means no value, besides empty, NA and the like")
      .shown_as("WORD");
  options.add(
      "on-missing", on_missing,
      "for a missing input: take the training mean (as when unset), leave out its row, or stop");
  options.add("separator", separator, "between cells; unset, found from the first rows");
  options.add("decimal", decimal, "the decimal mark; unset, found from the numbers");
  options.add("header-line", header_line, kSize,
              "the line that names the columns; unset, found by the target's name");
}

NumericTable::NumericTable(std::string text, const std::string& file_name,
                           const TableOptions& options)
    : text_(std::move(text)),
      name_(file_name),
      rules_{options.decimal, options.missing,
             options.most_categories.value_or(CellRules().most_categories)},
      reader_(text_, file_name, hints_of(options)),
      columns_(at_place(file_name, [&] { return wanted_columns(reader_.header(), options); })) {
  const auto surveys = survey(options);
  notes_ = reader_.notes();
  if (offsets_.empty() && unlabelled_ == 0)
    throw UsageError("{}: has no rows under its header", name_);
  at_place(name_, [&] { settle_columns(options, surveys); });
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

void NumericTable::settle_columns(const TableOptions& options,
                                  const std::vector<ColumnSurvey>& surveys) {
  std::vector<TableColumn> used;
  std::vector<MarkEvidence> evidence;
  std::vector<std::string> left_out;
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    TableColumn& column = columns_[c];
    const bool is_target = c + 1 == columns_.size();
    column.kind = kind_of_column(column, is_target, surveys[c], options, reader_.header());
    const bool has_numbers = column.kind == ColumnKind::numbers;
    if (has_numbers) column.unit = surveys[c].unit();
    if (column.kind == ColumnKind::categories) column.categories = surveys[c].categories();
    const std::string note = note_on(column, is_target);
    if (!note.empty()) notes_.push_back(note);
    if (has_numbers || column.kind == ColumnKind::categories) {
      evidence.push_back(has_numbers ? surveys[c].evidence() : MarkEvidence());
      used.push_back(column);
    } else if (!note.empty()) {
      left_out.push_back(": " + note);
    }
  }
  if (used.size() == 1) throw UsageError("no column is left as an input{}", join(left_out, ""));
  columns_ = std::move(used);
  settle_decimal_marks(evidence);
}

// From a column's own numbers, or else from the whole file's if they agree.
void NumericTable::settle_decimal_marks(const std::vector<MarkEvidence>& evidence) {
  const bool has_points = std::ranges::max(evidence, {}, &MarkEvidence::point).point > 0;
  const bool has_commas = std::ranges::max(evidence, {}, &MarkEvidence::comma).comma > 0;
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    std::optional<DecimalMark>& mark = columns_[c].decimal;
    if (has_points != has_commas) mark = has_points ? DecimalMark::point : DecimalMark::comma;
    if (evidence[c].point + evidence[c].comma > 0)
      mark = evidence[c].point >= evidence[c].comma ? DecimalMark::point : DecimalMark::comma;
    if (rules_.decimal) mark = rules_.decimal;
    // Programs write 1.234 for a fraction. Only a file with semicolons or commas in its numbers
    // hints at a spreadsheet that means a thousand.
    if (!mark && !has_commas && !evidence[c].has_comma && reader_.separator() != ';')
      mark = DecimalMark::point;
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
  std::vector<RowNumber> order(rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](RowNumber row) { return std::pair(hashes_.at(row), row); });
  std::vector<RowNumber> next_twin(rows());  // the next identical row; 0 after the last
  std::vector<bool> is_later_twin(rows());
  for (Index i = 1; i < rows(); ++i) {
    if (hashes_[order[i - 1]] != hashes_[order[i]]) continue;
    next_twin[order[i - 1]] = order[i];
    is_later_twin[order[i]] = true;
  }
  hashes_ = std::vector<std::size_t>();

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

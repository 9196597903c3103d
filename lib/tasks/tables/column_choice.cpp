#include "tasks/tables/column_choice.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "io/folded_name.h"

namespace iclab {
namespace {

bool names_column(const std::vector<std::string>& names, const std::vector<std::string>& header,
                  Index place) {
  return std::ranges::count(names, place,
                            [&](const auto& name) { return column_named(header, name); }) > 0;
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

// From a column's own numbers, or else from the whole file's if they agree.
void settle_decimal_marks(std::vector<TableColumn>& columns,
                          const std::vector<MarkEvidence>& evidence,
                          std::optional<DecimalMark> given, char separator) {
  const bool has_points = std::ranges::max(evidence, {}, &MarkEvidence::point).point > 0;
  const bool has_commas = std::ranges::max(evidence, {}, &MarkEvidence::comma).comma > 0;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    std::optional<DecimalMark>& mark = columns[c].decimal;
    if (has_points != has_commas) mark = has_points ? DecimalMark::point : DecimalMark::comma;
    if (evidence[c].point + evidence[c].comma > 0)
      mark = evidence[c].point >= evidence[c].comma ? DecimalMark::point : DecimalMark::comma;
    if (given) mark = given;
    // Programs write 1.234 for a fraction. Only a file with semicolons or commas in its numbers
    // hints at a spreadsheet that means a thousand.
    if (!mark && !has_commas && !evidence[c].has_comma && separator != ';')
      mark = DecimalMark::point;
  }
}

}  // namespace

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

SettledColumns settle_columns(std::vector<TableColumn> wanted,
                              const std::vector<ColumnSurvey>& surveys, const TableOptions& options,
                              const CsvReader& reader) {
  SettledColumns settled;
  std::vector<MarkEvidence> evidence;
  std::vector<std::string> left_out;
  for (std::size_t c = 0; c < wanted.size(); ++c) {
    TableColumn& column = wanted[c];
    const bool is_target = c + 1 == wanted.size();
    column.kind = kind_of_column(column, is_target, surveys[c], options, reader.header());
    const bool has_numbers = column.kind == ColumnKind::numbers;
    if (has_numbers) column.unit = surveys[c].unit();
    if (column.kind == ColumnKind::categories) column.categories = surveys[c].categories();
    const std::string note = note_on(column, is_target);
    if (!note.empty()) settled.notes.push_back(note);
    if (has_numbers || column.kind == ColumnKind::categories) {
      evidence.push_back(has_numbers ? surveys[c].evidence() : MarkEvidence());
      settled.used.push_back(column);
    } else if (!note.empty()) {
      left_out.push_back(": " + note);
    }
  }
  if (settled.used.size() == 1)
    throw UsageError("no column is left as an input{}", join(left_out, ""));
  settle_decimal_marks(settled.used, evidence, options.decimal, reader.separator());
  return settled;
}

}  // namespace iclab

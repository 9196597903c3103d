#include "tasks/tables/column_choice.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/text.h"
#include "io/folded_name.h"
#include "tasks/tables/name_index.h"

namespace iclab {
namespace {

std::set<Index> places_named(const Names& names, const Names& header) {
  const NameIndex index(header);
  std::set<Index> places;
  for (const std::string& name : names) {
    const auto found = index.find(name);
    places.insert(found ? *found : column_named(header, name));
  }
  return places;
}

// The columns that --numeric and --categorical name.
struct ForcedKinds {
  ForcedKinds(const TableOptions& options, const Names& header)
      : numeric(places_named(options.numeric, header)),
        categorical(places_named(options.categorical, header)) {}
  std::set<Index> numeric, categorical;
};

ColumnKind kind_of_column(const TableColumn& column, bool is_target, const ColumnSurvey& survey,
                          const ForcedKinds& forced) {
  const bool is_numeric = forced.numeric.contains(column.place);
  const bool is_categorical = forced.categorical.contains(column.place);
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
  return fmt::format("{} {} has {} {}: {}{}{}", is_target ? "the target" : "column", name,
                     column.categories.size(), is_target ? "classes" : "categories", values,
                     note_on_twins(column.categories),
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

// Numbers the values of the file as the column's categories, and returns those that are none.
Names match_categories(TableColumn& column, const Names& values) {
  const NameIndex index(column.categories);
  for (const std::string& value : values) {
    if (const auto place = index.find(value)) column.category_of[value] = *place;
  }
  return index.lacks(values);
}

}  // namespace

std::string note_on_twins(const Names& categories) {
  std::map<std::string, std::string> spelling;
  for (const std::string& name : categories) {
    const auto [earlier, is_new] = spelling.emplace(folded_name(name), name);
    if (!is_new)
      return fmt::format("; {} and {} count as two", excerpt(earlier->second), excerpt(name));
  }
  return "";
}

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
  if (!header.empty() && header.front() == "1" && header.back() == std::to_string(header.size()))
    throw UsageError("no column is named {}; give its number, from 1 to {}, or add a header line",
                     excerpt(name), header.back());
  if (std::ranges::any_of(header,
                          [](const auto& cell) { return parse_number(cell).has_value(); })) {
    throw UsageError(
        "no column is named {}, and the first line holds numbers ({}); add a header line, or give "
        "--header-line 0 and the column's number from 1",
        excerpt(name), excerpt(join(header)));
  }
  if (parse_integer(name)) {
    throw UsageError("unknown column {}; valid: {}; a table without a header needs --header-line 0",
                     excerpt(name), join(header));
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
  const std::set<Index> ignored = places_named(options.ignored, header);
  if (ignored.contains(target)) throw UsageError("--ignore names the target");
  std::vector<TableColumn> columns;
  for (Index c = 0; c < std::ssize(header); ++c) {
    if (c != target && !ignored.contains(c)) columns.push_back({header[c], c});
  }
  columns.push_back({header[target], target});
  return columns;
}

std::vector<TableColumn> known_columns(const std::vector<std::string>& header,
                                       const TableOptions& options, const TableSchema& known) {
  const NameIndex index(header);
  if (known.empty() || index.find(known.target().name) != column_named(header, options.target))
    return {};
  const Names lacking = index.lacks(known.input_names());
  if (lacking.size() + 1 == known.columns.size()) return {};
  if (!lacking.empty()) {
    throw UsageError("lacks the model's columns {}; add them, empty if their values are not known",
                     excerpt(join(lacking)));
  }
  const std::set<Index> ignored = places_named(options.ignored, header);
  std::vector<TableColumn> columns;
  for (const TableSchema::Column& column : known.columns) {
    const Index place = index.find(column.name).value_or(0);
    columns.push_back(
        {.name = column.name,
         .place = place,
         .kind = column.categories.empty() ? ColumnKind::numbers : ColumnKind::categories,
         .unit = column.unit,
         .categories = column.categories,
         .is_withheld = ignored.contains(place)});
  }
  return columns;
}

SettledColumns settle_columns(std::vector<TableColumn> wanted,
                              const std::vector<ColumnSurvey>& surveys, const TableOptions& options,
                              const CsvReader& reader) {
  SettledColumns settled;
  std::vector<MarkEvidence> evidence;
  std::vector<std::string> left_out;
  const ForcedKinds forced(options, reader.header());
  for (std::size_t c = 0; c < wanted.size(); ++c) {
    TableColumn& column = wanted[c];
    const bool is_target = c + 1 == wanted.size();
    column.kind = kind_of_column(column, is_target, surveys[c], forced);
    const bool has_numbers = column.kind == ColumnKind::numbers;
    if (has_numbers) column.unit = surveys[c].unit();
    if (column.kind == ColumnKind::categories) column.categories = surveys[c].categories();
    match_categories(column, column.categories);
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

SettledColumns settle_known_columns(std::vector<TableColumn> known,
                                    const std::vector<ColumnSurvey>& surveys,
                                    const TableOptions& options, const CsvReader& reader) {
  SettledColumns settled;
  std::vector<MarkEvidence> evidence(known.size());
  const ForcedKinds forced(options, reader.header());
  for (std::size_t c = 0; c < known.size(); ++c) {
    TableColumn& column = known[c];
    const std::string name = excerpt(column.name);
    const bool has_numbers = column.kind == ColumnKind::numbers;
    if ((has_numbers ? forced.categorical : forced.numeric).contains(column.place))
      throw UsageError("the model reads column {} as {}", name,
                       has_numbers ? "numbers" : "categories");
    if (has_numbers) {
      evidence[c] = surveys[c].evidence();
      // Saving a file again may drop a unit or add one. Another unit is an error at its first cell.
      if (column.unit.empty() || surveys[c].unit().empty()) column.unit = surveys[c].unit();
      continue;
    }
    if (surveys[c].has_too_many_categories())
      throw UsageError("column {} has too many different values for the model's categories", name);
    const Names unknown = match_categories(column, surveys[c].categories());
    if (unknown.empty() || column.is_withheld) continue;
    if (c + 1 == known.size()) {
      throw UsageError("the target {} has the classes {}, and the model knows only {}", name,
                       excerpt(join(unknown)), excerpt(join(column.categories)));
    }
    settled.notes.push_back(
        fmt::format("column {} has {}, which the model has not met: taken as missing", name,
                    excerpt(join(unknown))));
  }
  settled.used = std::move(known);
  settle_decimal_marks(settled.used, evidence, options.decimal, reader.separator());
  return settled;
}

}  // namespace iclab

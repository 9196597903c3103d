#include "tasks/tables/table_options.h"

namespace iclab {

void declare_not_missing(Options& options, std::vector<std::string>& words) {
  options.add("not-missing", words, "a word such as NA that is a value, and not a gap")
      .shown_as("WORD");
}

void declare_header_line(Options& options, std::optional<Index>& line) {
  options.add("header-line", line, kSizeOrZero,
              "the line that names the columns, or 0 if they are only numbered from 1; unset, "
              "found from the first rows");
}

void declare_split_by(Options& options, std::optional<SplitBy>& split_by) {
  options.add("split-by", split_by,
              "what decides if a row is for testing: its place in the file (as when unset), or "
              "what it holds, which no change to other rows can move");
}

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
  options.add("max-categories", most_categories, {2, kMostCategories},
              "a column with more different words is free text; unset, 32");
  options.add("missing", missing, "a cell that means no value, besides empty, NA and the like")
      .shown_as("WORD");
  declare_not_missing(options, not_missing);
  options.add(
      "on-missing", on_missing,
      "for a missing input: take the training mean (as when unset), leave out its row, or stop");
  options.add("separator", separator, "between cells; unset, found from the first rows");
  options.add("decimal", decimal, "the decimal mark; unset, found from the numbers");
  declare_header_line(options, header_line);
}

CsvHints TableOptions::csv_hints() const {
  CsvHints hints{.header_line = header_line, .may_have_titles = true, .column = target};
  hints.may_lack_header = may_lack_header;
  if (separator) hints.separator = ",;\t|"[static_cast<int>(*separator)];
  return hints;
}

CellRules TableOptions::cell_rules() const {
  return {decimal, missing, most_categories.value_or(CellRules().most_categories), not_missing};
}

}  // namespace iclab

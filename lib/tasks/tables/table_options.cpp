#include "tasks/tables/table_options.h"

namespace iclab {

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

CsvHints TableOptions::csv_hints() const {
  CsvHints hints{.header_line = header_line, .may_have_titles = true, .column = target};
  if (separator) hints.separator = ",;\t|"[static_cast<int>(*separator)];
  return hints;
}

CellRules TableOptions::cell_rules() const {
  return {decimal, missing, most_categories.value_or(CellRules().most_categories)};
}

}  // namespace iclab

#include "plot/plot.h"

#include <algorithm>
#include <filesystem>

#include "core/error.h"
#include "io/files/gzip.h"
#include "io/folded_name.h"
#include "io/foreign.h"
#include "io/records/binary.h"
#include "io/records/flat_row.h"
#include "io/records/reader.h"
#include "plot/edge_figure.h"
#include "plot/filter.h"
#include "plot/row_figure.h"
#include "plot/tensor_figure.h"

namespace iclab::plot {
namespace {

// A tool that is told `-o risks.csv` without --format writes records all the same.
bool holds_csv(const std::string& path) {
  const std::string name = folded_name(without_gzip_ending(path));
  std::error_code ignored;
  if (!name.ends_with(".csv") && !name.ends_with(".tsv")) return false;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  InputFile input(path);
  return at_place(path, [&] { return input.peek(1) != "{" && !binary_record_follows(input); });
}

// Until `visit` returns false.
void visit_input(std::vector<std::string> paths, bool all_csv,
                 const std::function<bool(const Record&)>& visit) {
  if (paths.empty()) paths.emplace_back("-");
  if (std::ranges::count(paths, "-") > 1) throw UsageError("standard input (-) is named twice");
  std::ranges::for_each(paths, require_readable);
  for (const std::string& path : paths) {
    if (all_csv || holds_csv(path)) {
      read_any_records({path}, {.all_csv = true}, visit);
      continue;
    }
    for (RecordReader reader({path}, false); const auto record = reader.next();) {
      if (!visit(*record)) return;
    }
  }
}

}  // namespace

Figure read_figure(const std::vector<std::string>& paths, const PlotOptions& options) {
  Filter filter(options.where);
  Table table;
  TensorFigure tensors(options);
  Index rows = 0;
  Index failed = 0;
  bool is_empty = true;
  visit_input(paths, options.from_csv, [&](const Record& record) {
    is_empty = false;
    const Value flat = flattened(record.fields);
    // The blocks to come of an endless stream are no different.
    if (!filter.accepts(flat)) return record.fields.get("total") != "Infinity";
    if (record.is_row() ? !tensors.is_empty() : rows > 0) {
      throw UsageError(
          "{}: rows and tensors do not go in one figure; choose with --where kind=KIND",
          record.origin);
    }
    if (!record.is_row()) return tensors.add(record);
    ++rows;
    if (flat.has("error") && !flat.has("value")) {
      ++failed;
    } else {
      table.add(flat);
    }
    return true;
  });
  if (is_empty) throw UsageError("the input has no rows");
  filter.require_match();
  if (!tensors.is_empty()) return tensors.figure();
  if (!options.tensor.empty()) throw UsageError("--tensor does not apply to rows");
  if (failed == rows) throw UsageError("every row holds an error in place of its value");
  Figure figure = wants_edge_figure(table, options) ? edge_figure(table, options)
                                                    : row_figure(std::move(table), options);
  if (failed > 0) warn(fmt::format("{} rows hold an error and are left out", failed));
  return figure;
}

}  // namespace iclab::plot

#include "plot/plot.h"

#include "core/error.h"
#include "io/records/flat_row.h"
#include "io/records/reader.h"
#include "plot/filter.h"
#include "plot/row_figure.h"
#include "plot/tensor_figure.h"

namespace iclab::plot {

Figure read_figure(const std::vector<std::string>& paths, const PlotOptions& options) {
  Filter filter(options.where);
  Table table;
  TensorFigure tensors(options);
  Index rows = 0;
  Index failed = 0;
  RecordReader reader(paths, false);
  while (const auto record = reader.next()) {
    const Value flat = flattened(record->fields);
    if (!filter.accepts(flat)) {
      if (record->fields.get("total") == "Infinity") break;  // the blocks to come are no different
      continue;
    }
    if (record->is_row() ? !tensors.is_empty() : rows > 0) {
      throw UsageError(
          "{}: rows and tensors do not go in one figure; choose with --where kind=KIND",
          record->origin);
    }
    if (!record->is_row()) {
      if (tensors.add(*record)) continue;
      break;
    }
    ++rows;
    if (flat.has("error") && !flat.has("value")) {
      ++failed;
    } else {
      table.add(flat);
    }
  }
  filter.require_match();
  if (!tensors.is_empty()) return tensors.figure();
  if (!options.tensor.empty()) throw UsageError("--tensor does not apply to rows");
  if (failed == rows) throw UsageError("every row holds an error in place of its value");
  Figure figure = row_figure(std::move(table), options);
  if (failed > 0) warn(fmt::format("{} rows hold an error and are left out", failed));
  return figure;
}

}  // namespace iclab::plot

#include "io/foreign.h"

#include <algorithm>
#include <filesystem>

#include "core/error.h"
#include "io/csv/csv.h"
#include "io/csv/csv_cells.h"
#include "io/files/text_encoding.h"
#include "io/folded_name.h"
#include "io/npy/npy.h"
#include "io/records/flat_row.h"
#include "io/records/reader.h"

namespace iclab {
namespace {

using Visit = std::function<bool(Record)>;
using Paths = std::vector<std::string>;
enum class FileKind { records, csv, npy };

bool visit_records(const Paths& paths, bool needs_whole_runs, const Visit& visit) {
  RecordReader reader(paths, needs_whole_runs);
  while (auto record = reader.next()) {
    if (!visit(std::move(*record))) return false;
  }
  return true;
}

bool visit_csv(const std::string& path, const Visit& visit) {
  InputFile input(path);
  const std::string text = at_place(input.name(), [&] { return file_as_utf8(input.read_all()); });
  CsvReader reader(text, input.name());
  bool has_warned = false;
  for (std::vector<std::string> cells; reader.next(cells);) {
    Value flat = Value::object();
    for (std::size_t c = 0; c < cells.size(); ++c) {
      if (cells[c].empty()) continue;
      if (!reader.header()[c].empty()) {
        flat.set(reader.header()[c], cell_value(cells[c], reader.separator()));
      } else if (c > 0 &&
                 !std::exchange(has_warned, true)) {  // the first is an index of pandas or R
        warn(
            fmt::format("{}: column {} has no name, and columns without one are left out; the "
                        "first line must be the header",
                        reader.place(), c + 1));
      }
    }
    if (flat.get("kind") == "prompts" || flat.get("kind") == "model") {
      throw UsageError("{}: CSV holds only rows; for a table of data see gen-task table",
                       reader.place());
    }
    if (!visit({.fields = unflattened(flat), .origin = reader.place(), .from_text = true}))
      return false;
  }
  return true;
}

Record gather_npy(const Paths& paths) {
  Record record{.origin = paths.front()};
  for (const auto& path : paths) {
    InputFile input(path);
    at_place(path, [&] {
      if (!npy_follows(input)) throw UsageError("is not a .npy file");
      const std::string name = std::filesystem::path(path).stem();
      if (!record.tensors.emplace(name, read_npy(input)).second)
        throw UsageError("two files are named {}", name);
    });
  }
  const auto has = [&](const char* name) { return record.tensors.contains(name); };
  const bool is_prompts =
      (has("x") && has("y")) || (has("tokens") && (has("targets") || has("label")));
  record.fields.set("kind", is_prompts ? "prompts" : "tensors");
  return record;
}

}  // namespace

void read_any_records(Paths paths, ReadingRules rules, const Visit& visit) {
  if (paths.empty()) paths.emplace_back("-");
  std::ranges::for_each(paths, require_readable);
  const auto kind_of = [&](const std::string& path) {
    const std::string name = folded_name(path);
    if (rules.all_csv || name.ends_with(".csv") || name.ends_with(".tsv")) return FileKind::csv;
    return path.ends_with(".npy") ? FileKind::npy : FileKind::records;
  };
  bool goes_on = true;
  for (auto first = paths.begin(); goes_on && first != paths.end();) {
    const FileKind kind = kind_of(*first);
    if (kind == FileKind::csv) {
      goes_on = visit_csv(*first++, visit);
      continue;
    }
    const auto end =
        std::find_if(first, paths.end(), [&](const auto& path) { return kind_of(path) != kind; });
    const Paths adjacent(std::exchange(first, end), end);
    goes_on = kind == FileKind::npy ? visit(gather_npy(adjacent))
                                    : visit_records(adjacent, rules.needs_whole_runs, visit);
  }
}

}  // namespace iclab

#include "io/foreign.h"

#include <algorithm>
#include <filesystem>

#include "core/error.h"
#include "io/csv/result_table.h"
#include "io/files/gzip.h"
#include "io/files/other_formats.h"
#include "io/files/text_encoding.h"
#include "io/folded_name.h"
#include "io/npy/npy.h"
#include "io/npy/npz.h"
#include "io/records/flat_row.h"
#include "io/records/foreign_arrays.h"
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
  ResultTable reader(text, input.name());
  while (const auto row = reader.next()) {
    const Value& flat = *row;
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
  Index bytes = 0;
  for (const auto& path : paths) {
    InputFile input(path);
    at_place(path, [&] {
      if (npz_follows(input)) throw UsageError("is a .npz file; give it that ending");
      if (!npy_follows(input)) {
        refuse_other_formats(input.buffered());
        throw UsageError("is not a .npy file");
      }
      const std::string name = std::filesystem::path(without_gzip_ending(path)).stem();
      if (!record.tensors.emplace(name, read_npy(input, bytes)).second)
        throw UsageError("two files are named {}", name);
      bytes += record.tensors[name].byte_count();
      if (!input.peek(1).empty())
        throw UsageError("holds more than its one array; save several with numpy.savez");
    });
  }
  at_place(record.origin, [&] { adopt_array_names(record); });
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
    const std::string name = folded_name(without_gzip_ending(path));
    if (rules.all_csv || name.ends_with(".csv") || name.ends_with(".tsv")) return FileKind::csv;
    return name.ends_with(".npy") ? FileKind::npy : FileKind::records;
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

#include "analysis/rows/conversion.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "analysis/rows/row_summary.h"
#include "core/error.h"
#include "core/text.h"
#include "core/warn_once.h"
#include "io/foreign.h"
#include "io/records/flat_row.h"
#include "io/records/reader.h"

namespace iclab {
namespace {

Record description_of(const Record& record) {
  Value tensors = Value::object();
  for (const auto& [name, tensor] : record.tensors) {
    tensors.set(name, Value::object({{"dtype", name_of(tensor.dtype())},
                                     {"shape", shape_text(tensor.shape())}}));
  }
  return {.fields = Value::object({{"kind", "description"},
                                   {"of", record.kind()},
                                   {"record", record.fields},
                                   {"tensors", tensors}})};
}

Record with_only(const Record& record, const std::vector<std::string>& names) {
  Record chosen{.fields = Value::object({{"kind", "tensors"}}), .origin = record.origin};
  for (const auto& name : names) {
    const auto found = record.tensors.find(name);
    if (found == record.tensors.end())
      at_place(record.origin, [&] { fail_unknown("tensor", name, tensor_names(record.tensors)); });
    chosen.tensors.insert(*found);
  }
  return chosen;
}

// Rows that lack the averaged column, as an empty cell of CSV makes them, count as failed. If no
// row of their kind has it, the column is misnamed, and the summary says so.
class MissingValues {
 public:
  explicit MissingValues(std::string column) : column_(std::move(column)) {}

  Record marked(Record row) {
    if (!row.is_row() || row.fields.has("error")) return row;
    const std::string column = column_.empty() ? averaged_field(row.fields) : column_;
    const std::string kind(row.kind());
    if (row.fields.has(column) || flattened(row.fields).has(column)) {
      kinds_with_values_.insert(kind);
    } else {
      first_without_.try_emplace(kind, row, column);
      row.fields.set("error", "no " + column);
    }
    return row;
  }

  void report_to(RowSummary& summary) const {
    for (const auto& [kind, first] : first_without_) {
      const auto& [row, column] = first;
      if (!kinds_with_values_.contains(kind)) summary.add(row);
      warn(fmt::format("{}: has no {}; such rows count as errors", row.origin, excerpt(column)));
    }
  }

 private:
  std::string column_;
  std::set<std::string> kinds_with_values_;
  std::map<std::string, std::pair<Record, std::string>> first_without_;
};

class Conversion {
 public:
  Conversion(const ConversionOptions& options, RecordWriter& output)
      : options_(options), output_(output), missing_(options.value) {
    std::vector<std::string> keys;
    for (const auto& list : options.group_by)
      std::ranges::move(split(list, ','), std::back_inserter(keys));
    if (!keys.empty()) summary_.emplace(std::move(keys), options.value);
    if (!summary_ && !options.value.empty()) throw UsageError("--value needs --group-by");
    if (int{summary_.has_value()} + int{options.describe} + int{!options.split.empty()} > 1) {
      throw UsageError("choose one of --group-by, --describe and --split");
    }
    if (options.split.empty()) return;
    std::error_code error;
    std::filesystem::create_directories(options.split, error);
    if (error || !std::filesystem::is_empty(options.split, error)) {
      throw UsageError("{}: {}", options.split,
                       error ? error.message() : "--split needs a new or empty folder");
    }
  }

  // False once no more is wanted.
  bool add(Record record) {
    const Index room = options_.count.value_or(kMaxCount) - taken_;
    if (record.kind() == "prompts") return add_prompts(Prompts(std::move(record)), room);
    flush_gathered();
    emit(std::move(record));
    return ++taken_ != options_.count;
  }

  void finish() {
    flush_gathered();
    if (options_.count && taken_ < *options_.count) {
      throw UsageError("the input has only {}, fewer than --count {}", taken_, *options_.count);
    }
    if (!summary_) return;
    missing_.report_to(*summary_);
    for (auto& row : summary_->rows()) output_.write_row(std::move(row));
  }

 private:
  bool add_prompts(Prompts block, Index room) {
    const bool from_text = block.record().from_text;
    const bool is_endless = block.is_endless() && !from_text && !options_.count;
    const bool only_shown = options_.describe || output_.format() == Format::table;
    if (is_endless && !only_shown && (!options_.split.empty() || !output_.can_be_endless())) {
      throw UsageError("{}: the prompts never end, and so would this output; give --count",
                       block.record().origin);
    }
    if (room < block.count()) block = block.slice(0, room);
    if (const auto place = block.place(); place && options_.count && !from_text) {
      block.set_place(RunPlace{place->first, std::min(place->total, place->first + room)});
    }
    taken_ += block.count();
    // Text may have been filtered, so the blocks made from it claim no place in a run.
    if (from_text && output_.format() != Format::ndjson) {
      if (const auto full = gatherer_.add(std::move(block))) emit(full->record());
    } else {
      flush_gathered();
      emit(block.record());
    }
    return taken_ != options_.count && !(is_endless && only_shown);
  }

  void flush_gathered() {
    if (const auto rest = gatherer_.finish()) emit(rest->record());
  }

  void emit(Record record) {
    if (!options_.tensors.empty()) {
      Record chosen = with_only(record, options_.tensors);
      // A .npy file holds no fields, but they tell its writer which model a tensor is of.
      if (output_.format() == Format::npy) chosen.fields = record.fields;
      record = std::move(chosen);
    }
    if (summary_) warn_of_capitals(record.fields);
    if (summary_) return summary_->add(missing_.marked(std::move(record)));
    if (!options_.split.empty()) return write_part(record);
    const bool as_description = options_.describe && output_.format() != Format::table;
    output_.write(as_description ? description_of(record) : record);
    if (output_.format() != Format::table) output_.flush();
  }

  // A summary keeps methods and metrics apart, but knows their columns only in lower case.
  void warn_of_capitals(const Value& row) const {
    for (const char* name : {"Method", "METHOD", "Metric", "METRIC"}) {
      const auto names_it = [&](const std::string& keys) {
        return std::ranges::count(split(keys, ','), name) > 0;
      };
      if (!row.has(name) || std::ranges::any_of(options_.group_by, names_it)) continue;
      warn_once(fmt::format("rows that differ in '{}' are averaged together; add it to --group-by",
                            name));
    }
  }

  void write_part(const Record& record) {
    const Format format = output_.format() == Format::table ? Format::automatic : output_.format();
    const bool is_binary =
        format == Format::binary || (format == Format::automatic && !record.is_row());
    const std::string ending = format == Format::automatic ? "ndjson" : name_of(format);
    RecordWriter part(
        fmt::format("{}/{:06}.{}", options_.split, parts_++, is_binary ? "safetensors" : ending),
        format);
    part.write(record);
    part.finish();
  }

  const ConversionOptions& options_;
  RecordWriter& output_;
  std::optional<RowSummary> summary_;
  MissingValues missing_;
  PromptGatherer gatherer_;
  Index taken_ = 0;
  Index parts_ = 0;
};

}  // namespace

void ConversionOptions::declare(Options& options) {
  options.add("from-csv", from_csv, "read rows from CSV, as for files that end in .csv");
  options.add("count", count, kPositiveCount, "take exactly this many prompts, or other records");
  options.add("tensor", tensors, "keep only this tensor of each record");
  options.add("describe", describe, "write each record's fields and shapes instead of its data");
  options.add("split", split, "write each record to a numbered file in this folder")
      .shown_as("FOLDER");
  options
      .add("group-by", group_by,
           "average the rows that agree on these columns, and on method and metric")
      .shown_as("KEY,..");
  options.add("value", value, "the column to average; unset, value, loss or prediction")
      .shown_as("KEY");
}

void convert_records(const std::vector<std::string>& paths, const ConversionOptions& options,
                     RecordWriter& output) {
  Conversion conversion(options, output);
  read_any_records(paths, {options.from_csv, !options.describe},
                   [&](Record record) { return conversion.add(std::move(record)); });
  conversion.finish();
}

}  // namespace iclab

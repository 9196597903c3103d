#include "model/lineage.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "core/error.h"
#include "core/options.h"
#include "tasks/tables/name_index.h"

namespace iclab {
namespace {

// A script that edits a model may have left a field out.
Index count_in(const Value& stored, std::string_view name) {
  return stored.has(name) ? stored.get(name).as_integer() : 0;
}

std::string text_in(const Value& stored, std::string_view name) {
  return stored.has(name) ? stored.get(name).as_string() : "";
}

Value::Array list_in(const Value& stored, std::string_view name) {
  return stored.has(name) ? stored.get(name).as_array() : Value::Array();
}

constexpr std::size_t kKeyDigits = 12;

std::vector<RowKey> keys_from_hex(std::string_view hex) {
  if (hex.size() % kKeyDigits != 0 ||
      hex.find_first_not_of("0123456789abcdef") != std::string_view::npos)
    throw UsageError("'rows' must have {} hex digits for each row", kKeyDigits);
  std::vector<RowKey> keys;
  for (std::size_t at = 0; at < hex.size(); at += kKeyDigits)
    std::from_chars(hex.data() + at, hex.data() + at + kKeyDigits, keys.emplace_back(), 16);
  std::ranges::sort(keys);
  return keys;
}

}  // namespace

HistoryEntry HistoryEntry::parse(const Value& stored) {
  if (!stored.is_object() || !stored.get("tool").is_string() || stored.get("tool") == "" ||
      !stored.get("options").is_object())
    return {.details = stored};
  Value rest = stored;
  return {.tool = rest.take("tool").as_string(), .options = rest.take("options"), .details = rest};
}

Value HistoryEntry::stored() const {
  return tool.empty() ? details
                      : Value::object({{"tool", tool}, {"options", options}}).merge(details);
}

TrainedOn TrainedOn::parse(const Value& stored) {
  TrainedOn trained{.prompts = count_in(stored, "prompts"),
                    .hash = text_in(stored, "hash"),
                    .first_prompt = text_in(stored, "first_prompt")};
  for (const Value& run : list_in(stored, "runs"))
    trained.runs.push_back({run.get("task"), count_in(run, "prompts"), run.get("keyed") == true,
                            names_from(run.get("key_columns"))});
  trained.longest = count_in(stored, "longest");
  trained.rows = keys_from_hex(text_in(stored, "rows"));
  if (const Value& opening = stored.get("opening"); !opening.is_null())
    trained.opening = {count_in(opening, "prompts"), text_in(opening, "hash")};
  return trained;
}

Value TrainedOn::stored() const {
  Value::Array stored_runs;
  for (const TaskRun& run : runs) {
    Value& fields =
        stored_runs.emplace_back(Value::object({{"task", run.task}, {"prompts", run.prompts}}));
    if (run.is_keyed) fields.set("keyed", true);
    if (!run.key_columns.empty()) fields.set("key_columns", Value::array_of(run.key_columns));
  }
  Value fields = Value::object({{"prompts", prompts},
                                {"hash", hash},
                                {"first_prompt", first_prompt},
                                {"runs", stored_runs}});
  if (opening)
    fields.set("opening", Value::object({{"prompts", opening->prompts}, {"hash", opening->hash}}));
  if (longest > 0) fields.set("longest", longest);
  if (!rows.empty()) fields.set("rows", fmt::format("{:012x}", fmt::join(rows, "")));
  return fields;
}

ImportedFrom ImportedFrom::parse(const Value& stored) {
  ImportedFrom imported{.prefix = text_in(stored, "prefix"),
                        .has_gamma_beta = stored.get("gamma-beta") == true,
                        .config = stored.get("config"),
                        .vocabulary_hash = text_in(stored, "vocabulary-hash")};
  for (const auto& [key, dtype] : stored.get("dtypes").as_object())
    imported.dtypes[key] = from_name<DType>(dtype.text());
  for (const Value& key : list_in(stored, "skipped")) imported.skipped.push_back(key.as_string());
  return imported;
}

Value ImportedFrom::stored() const {
  Value types = Value::object();
  for (const auto& [key, dtype] : dtypes) types.set(key, name_of(dtype));
  Value fields = Value::object(
      {{"prefix", prefix}, {"gamma-beta", has_gamma_beta}, {"config", config}, {"dtypes", types}});
  if (!vocabulary_hash.empty()) fields.set("vocabulary-hash", vocabulary_hash);
  return fields.set("skipped", Value::array_of(skipped));
}

TrainingPosition TrainingPosition::parse(const Value& stored) {
  return {.epoch = count_in(stored, "epoch"),
          .position = count_in(stored, "position"),
          .prompts_hash = text_in(stored, "prompts_hash"),
          .emit = stored.get("emit"),
          .emitted = count_in(stored, "emitted")};
}

Value TrainingPosition::stored() const {
  return Value::object({{"epoch", epoch},
                        {"position", position},
                        {"prompts_hash", prompts_hash},
                        {"emit", emit},
                        {"emitted", emitted}});
}

}  // namespace iclab

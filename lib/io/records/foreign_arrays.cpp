#include "io/records/foreign_arrays.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "core/warn_once.h"
#include "io/csv/csv_cells.h"
#include "io/folded_name.h"
#include "io/records/json.h"
#include "io/records/prompts.h"

namespace iclab {
namespace {

bool has_prompt_inputs(const Record& record) {
  return record.tensors.contains("x") || record.tensors.contains("tokens");
}

void rename_array(TensorMap& tensors, const std::string& from, const std::string& to) {
  if (!tensors.contains(from) || tensors.contains(to)) return;
  tensors[to] = tensors.extract(from).mapped();
}

void adopt_field(Value& fields, const std::string& name, const Value& value) {
  if (fields.has(name) && fields.get(name) != value) {
    throw UsageError("'{}' is given twice, as {} and as {}", name, excerpt(fields.get(name).text()),
                     excerpt(value.text()));
  }
  fields.set(name, value);
}

// One number, perhaps in an array. `queries` may also be repeated for each prompt.
std::optional<double> single_number(const std::string& name, const Tensor& tensor) {
  const bool may_repeat = name == "queries" && tensor.rank() == 1 && tensor.size() > 0;
  if (tensor.size() != 1 && !may_repeat) return std::nullopt;
  const Tensor numbers = tensor.converted(DType::f64);
  const auto [least, most] = std::ranges::minmax(numbers.values<double>());
  if (least < most)
    throw UsageError("'queries' differs between the prompts; save a file for each number");
  return least;
}

// Metadata are strings, as str() or json.dumps() made them.
Value metadata_value(const std::string& field, const std::string& text) {
  if (text.starts_with('{') || text.starts_with('[')) return parse_json(text);
  if (field == "per_position") return Value::array_of(split(text, ','));
  return field == "task" ? Value(text) : cell_value(trim(text), ',');
}

// The field of prompts that a key names; empty if there is none.
std::string field_named(const std::string& key) {
  std::string name = folded_name(key);
  std::ranges::replace(name, ' ', '_');
  const bool is_known = is_prompts_field(name) || name == "labels_follow" ||
                        name == "label_scale" || name == "per_position" || name == "task";
  return is_known ? name : "";
}

}  // namespace

void adopt_array_names(Record& record) {
  TensorMap& tensors = record.tensors;
  const bool has_labels = tensors.contains("y") || tensors.contains("Y");
  if (has_labels && tensors.contains("X") && tensors.at("X").rank() == 3)
    rename_array(tensors, "X", "x");
  if (tensors.contains("x") && tensors.at("x").rank() == 3) rename_array(tensors, "Y", "y");
  if (!has_prompt_inputs(record)) return;
  for (const std::string name : {"queries", "vocab", "classes", "labels_follow"}) {
    const auto number =
        tensors.contains(name) ? single_number(name, tensors.at(name)) : std::nullopt;
    if (!number) continue;
    const Index whole = at_place(name, [&] { return Value(*number).as_integer(); });
    adopt_field(record.fields, name, name == "labels_follow" ? Value(whole != 0) : Value(whole));
    tensors.erase(name);
  }
}

void adopt_metadata(Record& record, Value metadata) {
  metadata.take("format");  // the framework that wrote the file
  const bool is_foreign = !record.fields.has("kind") && !record.fields.has("checksum");
  if (is_foreign) adopt_array_names(record);
  if (metadata.as_object().empty()) return;
  if (record.kind() != "prompts" && !(is_foreign && has_prompt_inputs(record))) {
    if (is_foreign) record.fields.set("metadata", std::move(metadata));
    return;
  }
  for (const auto& member : metadata.as_object()) {
    const std::string field = field_named(member.first);
    if (member.first == "kind" && member.second == "prompts") continue;
    if (field.empty()) {
      warn_once(
          fmt::format("the metadata {} is no field of prompts, such as 'queries', and is left out",
                      excerpt(member.first)));
      continue;
    }
    at_place("metadata " + excerpt(member.first), [&] {
      adopt_field(record.fields, field, metadata_value(field, member.second.text()));
    });
  }
}

}  // namespace iclab

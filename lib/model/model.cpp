#include "model/model.h"

#include "core/error.h"
#include "core/text.h"
#include "io/records/reader.h"
#include "model/spec_file.h"
#include "nn/network.h"
#include "tokenizer/vocabulary.h"

namespace iclab {
namespace {

void take_tensors(Model& model, const TensorMap& tensors) {
  const Network network(model.spec);
  for (const auto& parameter : network.parameters().all()) {
    const Tensor& stored = tensor_of(parameter, tensors);
    const bool stays = is_half(stored.dtype()) && model.precision == Precision::f32;
    const Tensor& weight = model.weights[parameter.name] =
        stays ? stored : stored.converted(dtype_of(model.precision));
    if (!weight.all_finite())
      throw UsageError("the tensor {} holds a NaN or an infinity", parameter.name);
  }
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with("optimizer.")) {
      model.optimizer_state[name] = tensor;
    } else if (name.starts_with(kFilePrefix)) {
      model.files[name] = tensor;
    } else if (!model.weights.contains(name)) {
      fail_unknown("tensor", name, tensor_names(model.weights));
    }
  }
}

Settings settings_in(const Value& fields, std::string_view name) {
  return at_place(name, [&] { return Settings(fields.get(name)); });
}

Names class_names_in(const Value& stored) {
  return at_place("class_names", [&] {
    Names names;
    for (const Value& name : stored.as_array()) names.push_back(name.as_string());
    return names;
  });
}

template <class Part>
std::optional<Part> part_in(const Value& fields, std::string_view name) {
  if (!fields.has(name)) return std::nullopt;
  return at_place(name, [&] { return Part::parse(fields.get(name)); });
}

}  // namespace

Value Model::row_fields() const {
  Index parameters = 0;
  for (const auto& entry : weights) parameters += entry.second.size();
  Value described = Value::object({{"name", name}}).merge(options).set("parameters", parameters);
  Value fields = Value::object({{"model", std::move(described)}, {"step", step}});
  // Under --loops-start, an early model has fewer loops than its options name.
  if (spec.loop_layers && options.get("loops") != spec.loop_count())
    fields.set("loops", spec.loop_count());
  return fields.merge(tags);
}

void convert_weights(Model& model, Precision precision) {
  const DType dtype = dtype_of(precision);
  Index bytes = 0;
  for (const auto& entry : model.weights)
    bytes += entry.second.dtype() == dtype ? 0 : entry.second.size() * size_of(dtype);
  require_memory(static_cast<double>(bytes), "the model in " + name_of(precision),
                 "use a smaller one");
  for (auto& entry : model.weights) entry.second = entry.second.converted(dtype);
  model.precision = precision;
}

Model parse_model(const Record& record) {
  return at_place(record.origin, [&] {
    const Value& fields = record.fields;
    if (record.kind() != "model")
      throw UsageError(
          "is of the kind {}, not a model{}", excerpt(record.kind()),
          record.kind() == "tensors" ? "; other projects' weights need edit-model --import" : "");
    if (const Index format = fields.at("format").as_integer(); format != kModelFormat) {
      throw UsageError(
          "the model has format {}, and this version of iclab reads format {}; upgrade it", format,
          kModelFormat);
    }
    Model model;
    Options scalars;
    scalars.add("name", model.name, "");
    scalars.add("dtype", model.precision, "");
    scalars.add("step", model.step, kCount, "");
    scalars.apply_known(fields, "");
    model.options = settings_in(fields, "options");
    model.tags = settings_in(fields, "tags");
    model.task = settings_in(fields, "task");
    model.trained_on = part_in<TrainedOn>(fields, "trained_on");
    if (fields.has("class_names")) model.class_names = class_names_in(fields.get("class_names"));
    model.checkpoint = part_in<TrainingPosition>(fields, "checkpoint");
    model.imported = part_in<ImportedFrom>(fields, "imported");
    if (fields.has("history"))
      std::ranges::transform(fields.get("history").as_array(), std::back_inserter(model.history),
                             HistoryEntry::parse);
    model.spec = at_place("architecture", [&] { return parse_spec(fields.at("architecture")); });
    take_tensors(model, record.tensors);
    model.origin = record.origin;
    return model;
  });
}

Record to_record(const Model& model) {
  Record record{Value::object({{"kind", "model"},
                               {"format", kModelFormat},
                               {"name", model.name},
                               {"dtype", name_of(model.precision)},
                               {"step", model.step},
                               {"options", model.options},
                               {"tags", model.tags}}),
                model.weights};
  if (!model.task.empty()) record.fields.set("task", model.task);
  if (model.trained_on) record.fields.set("trained_on", model.trained_on->stored());
  if (!model.class_names.empty())
    record.fields.set("class_names", Value::array_of(model.class_names));
  if (model.checkpoint) record.fields.set("checkpoint", model.checkpoint->stored());
  if (model.imported) record.fields.set("imported", model.imported->stored());
  record.tensors.insert(model.files.begin(), model.files.end());
  Value::Array history;
  std::ranges::transform(model.history, std::back_inserter(history), &HistoryEntry::stored);
  record.fields.set("history", history).set("architecture", to_value(model.spec));
  record.tensors.insert(model.optimizer_state.begin(), model.optimizer_state.end());
  record.fields.set("checksum", checksum(record));
  return record;
}

Model load_model(const std::string& path) {
  RecordReader reader({path});
  Model model = parse_model(reader.next().value());
  if (reader.next())
    throw UsageError("{}: holds several records; pick one with cat-records --split", path);
  return model;
}

}  // namespace iclab

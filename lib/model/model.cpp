#include "model/model.h"

#include "core/error.h"
#include "core/text.h"
#include "io/records/reader.h"
#include "nn/network.h"
#include "tokenizer/vocabulary.h"

namespace iclab {
namespace {

void take_tensors(Model& model, const TensorMap& tensors) {
  const Network network(model.spec);
  for (const auto& parameter : network.parameters().all()) {
    const Tensor& weight = model.weights[parameter.name] =
        tensor_of(parameter, tensors).converted(dtype_of(model.precision));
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

Value object_field(const Value& fields, std::string_view name) {
  return at_place(name, [&] { return Value(fields.get(name).as_object()); });
}

}  // namespace

Value Model::row_fields() const {
  Index parameters = 0;
  for (const auto& entry : weights) parameters += entry.second.size();
  Value described = Value::object({{"name", name}}).merge(options).set("parameters", parameters);
  return Value::object({{"model", std::move(described)}, {"step", step}}).merge(tags);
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
    model.options = object_field(fields, "options");
    model.tags = object_field(fields, "tags");
    if (fields.has("task")) model.task = object_field(fields, "task");
    if (fields.has("trained_on")) model.trained_on = object_field(fields, "trained_on");
    if (fields.has("checkpoint")) model.checkpoint = object_field(fields, "checkpoint");
    if (fields.has("imported")) model.imported = object_field(fields, "imported");
    if (fields.has("history")) model.history = fields.get("history").as_array();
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
  if (!model.task.is_null()) record.fields.set("task", model.task);
  if (!model.trained_on.is_null()) record.fields.set("trained_on", model.trained_on);
  if (!model.checkpoint.is_null()) record.fields.set("checkpoint", model.checkpoint);
  if (!model.imported.is_null()) record.fields.set("imported", model.imported);
  record.tensors.insert(model.files.begin(), model.files.end());
  record.fields.set("history", model.history).set("architecture", to_value(model.spec));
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

#include "io/records/ndjson.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "core/warn_once.h"
#include "io/records/json.h"
#include "io/records/prompts.h"

namespace iclab {
namespace {

std::optional<double> element_of(const Value& value) {
  if (value.is_number()) return value.as_number();
  if (value.is_bool()) return value.as_bool() ? 1 : 0;
  if (value == "NaN") return NAN;
  if (value == "Infinity") return INFINITY;
  if (value == "-Infinity") return -INFINITY;
  return std::nullopt;
}

// The shape that the first elements imply, if they lead to a number.
std::optional<Shape> implied_shape(const Value& value) {
  Shape shape;
  const Value* first = &value;
  for (; first->is_array() && !first->as_array().empty(); first = first->as_array().data()) {
    shape.push_back(std::ssize(first->as_array()));
  }
  return element_of(*first) ? std::optional(shape) : std::nullopt;
}

struct Elements {
  std::vector<double> numbers;
  std::vector<Index> integers;  // complete only if every element is one

  void collect(const Value& value, std::span<const Index> shape) {
    if (shape.empty()) {
      const auto number = element_of(value);
      if (!number) throw UsageError("{} is not a number", excerpt(to_json(value)));
      numbers.push_back(*number);
      if (value.is_integer()) integers.push_back(value.as_integer());
    } else if (value.is_array() && std::ssize(value.as_array()) == shape[0]) {
      for (const auto& item : value.as_array()) collect(item, shape.subspan(1));
    } else {
      throw UsageError("its rows differ in length: {} where {} entries were expected",
                       excerpt(to_json(value)), shape[0]);
    }
  }
};

Tensor tensor_of(const Value& value, const Shape& shape) {
  Elements elements;
  elements.collect(value, shape);
  return elements.integers.size() == elements.numbers.size() ? Tensor::of(shape, elements.integers)
                                                             : Tensor::of(shape, elements.numbers);
}

// scikit-learn's users write X.
void lower_capitals(Value& prompt) {
  if (prompt.get("X").is_array() && !prompt.has("x")) prompt.set("x", prompt.take("X"));
  if (prompt.get("x").is_array() && prompt.has("Y") && !prompt.has("y"))
    prompt.set("y", prompt.take("Y"));
}

// Refuses an x, y, tokens or targets that is no tensor, so that it is not kept as a plain field.
void require_no_array(std::string_view name, const Value& value) {
  if (name != "x" && name != "y" && name != "tokens" && name != "targets") return;
  const Value* first = &value;
  while (first->is_array() && !first->as_array().empty()) first = first->as_array().data();
  if (first == &value || first->is_array()) return;
  throw UsageError("'{}' is not made of numbers: it starts with {}{}", name,
                   excerpt(to_json(*first)),
                   parse_number(first->text()) ? "; write numbers without quotes" : "");
}

Value element_value(Index integer) { return integer; }

Value element_value(double number) {
  if (std::isfinite(number)) return number;
  if (std::isnan(number)) return "NaN";
  return number > 0 ? "Infinity" : "-Infinity";
}

template <class T>
Value nest(const T*& next, std::span<const Index> shape) {
  if (shape.empty()) return element_value(*next++);
  Value::Array items;
  items.reserve(shape[0]);
  for (Index i = 0; i < shape[0]; ++i) items.push_back(nest(next, shape.subspan(1)));
  return items;
}

template <class T>
Value nest_as(const Tensor& tensor) {
  const Tensor typed = tensor.converted(kDTypeOf<T>);
  const T* next = typed.values<T>().data();
  return nest(next, tensor.shape());
}

[[noreturn]] void fail_too_long() {
  throw UsageError("as text this record is over the limit of {} a line; use --format binary",
                   bytes_text(kMaxHeaderBytes));
}

void write_line(OutputFile& output, Value fields, const TensorMap& tensors) {
  double least_bytes = 0;
  for (const auto& [name, tensor] : tensors) {
    double entries = 1;  // brackets count too, where an axis is empty
    for (const Index side : tensor.shape())
      entries *= static_cast<double>(std::max<Index>(side, 1));
    least_bytes += 2 * entries;
    if (least_bytes > kMaxHeaderBytes) fail_too_long();
    if (fields.has(name)) throw UsageError("{} is both a field and a tensor", excerpt(name));
    fields.set(name, nested_arrays(tensor));
  }
  const std::string line = to_json(fields);
  if (std::ssize(line) > kMaxHeaderBytes) fail_too_long();
  output.write(line);
  output.write("\n");
}

DType text_dtype_of(const Record& model) {
  return model.fields.get("dtype") == "f32" ? DType::f32 : DType::f64;
}

bool has_half_weights(const Record& record) {
  return record.kind() == "model" && std::ranges::any_of(record.tensors, [](const auto& entry) {
           return is_half(entry.second.dtype());
         });
}

// As text gives the model back, since its checksum includes the types.
Record with_wide_weights(Record model) {
  if (model.tensor_bytes() > kMaxHeaderBytes) fail_too_long();
  for (auto& entry : model.tensors) {
    if (is_half(entry.second.dtype())) entry.second = entry.second.converted(text_dtype_of(model));
  }
  if (model.fields.has("checksum")) model.fields.set("checksum", checksum(model));
  return model;
}

}  // namespace

Value nested_arrays(const Tensor& tensor) {
  require_memory(3.0 * sizeof(Value) * static_cast<double>(tensor.size()), "this tensor as text",
                 "use --format binary");
  return is_floating(tensor.dtype()) ? nest_as<double>(tensor) : nest_as<Index>(tensor);
}

Record parse_ndjson(std::string_view line) {
  Value object = parse_json(line);
  if (!object.is_object()) throw UsageError("a record is one JSON object on one line");
  if (object.get("kind").is_object() && object.get("kind").has("0"))
    warn_once(R"(this is a table by columns; from pandas use to_json(orient="records"))");
  if (!object.has("kind") || object.get("kind") == "prompts") lower_capitals(object);
  const bool is_prompt = object.has("kind")
                             ? object.get("kind") == "prompts"
                             : object.get("x").is_array() || object.get("tokens").is_array();
  for (const char* row_kind : {"risk", "prediction", "train", "probe", "attention", "confusion",
                               "check", "failure", "generation", "effect"}) {
    if (object.get("kind") == row_kind) return {.fields = std::move(object), .from_text = true};
  }
  Record record{.from_text = true};
  for (const auto& member : object.as_object()) {
    const auto& [name, value] = member;
    const bool is_scalar_latent = is_prompt && value.is_number() && !is_prompts_field(name);
    auto shape = value.is_array() || is_scalar_latent ? implied_shape(value) : std::nullopt;
    if (!shape) {
      if (is_prompt) require_no_array(name, value);
      record.fields.set(name, std::move(object.as_object()[name]));
      continue;
    }
    Tensor tensor = at_place(excerpt(name), [&] { return tensor_of(member.second, *shape); });
    if (is_prompt) shape->insert(shape->begin(), 1);
    record.tensors[name] = tensor.reshaped(*shape);
  }
  // JSON loses a tensor's dtype. It is restored, since a model's checksum includes it.
  if (record.kind() == "model") {
    for (auto& entry : record.tensors) entry.second = entry.second.converted(text_dtype_of(record));
  }
  return record;
}

void write_ndjson(OutputFile& output, const Record& record) {
  if (has_half_weights(record)) return write_ndjson(output, with_wide_weights(record));
  if (record.kind() != "prompts") {
    write_line(output, record.fields, record.tensors);
    return;
  }
  const Prompts block(record);
  for (Index i = 0; i < block.count(); ++i) {
    Record prompt = block.slice(i, 1).record();
    for (auto& [name, tensor] : prompt.tensors) {
      tensor = tensor.reshaped({tensor.shape().begin() + 1, tensor.shape().end()});
    }
    write_line(output, std::move(prompt.fields), prompt.tensors);
  }
}

}  // namespace iclab

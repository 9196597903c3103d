#pragma once

#include <string>

#include "io/records/record.h"
#include "nn/spec.h"

namespace iclab {

inline constexpr Index kModelFormat = 1;

enum class Precision { f32, f64 };
inline Names names_of(Precision /*unused*/) { return {"f32", "f64"}; }
inline DType dtype_of(Precision precision) {
  return precision == Precision::f32 ? DType::f32 : DType::f64;
}

// A `model` record; docs/records.md describes its fields.
struct Model {
  std::string name;
  Precision precision = Precision::f32;
  Index step = 0;
  Value options = Value::object();  // of whatever made it, by option name
  Value tags = Value::object();
  Value task;  // null after users' own prompts
  Value trained_on;
  Value history = Value::Array{};
  Spec spec;
  TensorMap weights;

  // Only after an import: how to write it back, and its vocabulary, named "files.*".
  Value imported;
  TensorMap files;

  // Only in a checkpoint.
  Value checkpoint;
  TensorMap optimizer_state;  // named "optimizer.*"

  std::string origin;

  // `model`, `step` and the tags, for the rows that measure it.
  Value row_fields() const;
};

// Checks the format, and that the tensors are exactly those of the architecture and finite.
Model parse_model(const Record& record);
// With its checksum.
Record to_record(const Model& model);
// A file that holds exactly one model.
Model load_model(const std::string& path);

}  // namespace iclab

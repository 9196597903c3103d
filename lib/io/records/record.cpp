#include "io/records/record.h"

#include <cmath>

#include "core/error.h"
#include "core/hash.h"
#include "core/options.h"
#include "io/records/json.h"

namespace iclab {

std::string_view Record::kind() const {
  const Value& kind = fields.get("kind");
  return kind.is_string() ? std::string_view(kind.as_string()) : std::string_view();
}

Index Record::tensor_bytes() const {
  Index bytes = 0;
  for (const auto& entry : tensors) bytes += entry.second.byte_count();
  return bytes;
}

std::string checksum(const Record& record) {
  Value fields = record.fields;
  fields.take("checksum");
  Hash hash;
  hash.add(to_json(fields, KeyOrder::sorted));
  for (const auto& [name, stored] : record.tensors) {
    // The bytes of a model's vocabulary come back from text in the type of its weights.
    const Tensor tensor = name.starts_with("files.") ? stored.converted(DType::i32) : stored;
    hash.add(
        fmt::format("\n{} {} {}\n", name, name_of(tensor.dtype()), shape_text(tensor.shape())));
    hash.add(tensor.bytes());
  }
  return hash.digest();
}

void verify_checksum(const Record& record) {
  if (!record.fields.has("checksum") || record.fields.get("checksum") == checksum(record)) return;
  throw UsageError(
      "the checksum does not match, so the record is damaged or was edited; after editing it on "
      "purpose, delete its 'checksum' field");
}

}  // namespace iclab

#include "analysis/groups/held_prompts.h"

#include <filesystem>

#include "core/error.h"
#include "core/text.h"
#include "io/records/json.h"

namespace iclab {
namespace {

constexpr Index kBytesInMemory = Index{2} << 20;
constexpr Index kFieldBytes = 2048;

}  // namespace

void HeldPrompts::require_room(const Prompts& block, Index count) {
  const double bytes = static_cast<double>(block.record().tensor_bytes()) *
                       static_cast<double>(count) / static_cast<double>(block.count());
  if (bytes <= kBytesInMemory) return;
  std::error_code error;
  const auto folder = std::filesystem::temp_directory_path(error);
  const auto space = std::filesystem::space(error ? "/tmp" : folder, error);
  const auto room = static_cast<double>(space.available);
  // Some file systems report no size at all.
  if (error || space.capacity == 0 || bytes <= room) return;
  throw UsageError(
      "{}: holding {} prompts for any models that follow needs {} of temporary files and {} is "
      "free; use fewer, put a model first so that they stream, or set TMPDIR",
      block.record().origin, count, bytes_text(bytes, room), bytes_text(room));
}

void HeldPrompts::add(const Prompts& block) {
  const Record& record = block.record();
  bytes_ += record.tensor_bytes() + kFieldBytes;
  if (bytes_ <= kBytesInMemory) {
    in_memory_.push_back(block);
    return;
  }
  Value::Array tensors;
  for (const auto& [name, tensor] : record.tensors) {
    tensors.emplace_back(
        Value::Array{name, static_cast<Index>(tensor.dtype()), Value::array_of(tensor.shape())});
  }
  spilled_.add(to_json(
      Value::object({{"fields", record.fields}, {"origin", record.origin}, {"tensors", tensors}})));
  for (const auto& entry : record.tensors) {
    const auto bytes = entry.second.bytes();
    spilled_.add({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
}

std::optional<Prompts> HeldPrompts::next(Cursor& cursor) const {
  if (cursor.in_memory < in_memory_.size()) return in_memory_[cursor.in_memory++];
  const auto text = spilled_.read_at(cursor.spilled);
  if (!text) return std::nullopt;
  const Value description = parse_json(*text);
  Record record{.fields = description.at("fields"), .origin = description.at("origin").as_string()};
  for (const Value& tensor : description.at("tensors").as_array()) {
    const auto& entry = tensor.as_array();
    Shape shape;
    for (const auto& side : entry[2].as_array()) shape.push_back(side.as_integer());
    record.tensors[entry[0].as_string()] =
        Tensor::copy_of(static_cast<DType>(entry[1].as_integer()), shape,
                        spilled_.read_at(cursor.spilled).value().data());
  }
  return Prompts(std::move(record));
}

void HeldPrompts::replay(const std::function<void(const Prompts&)>& visit) const {
  Cursor cursor;
  while (const auto block = next(cursor)) visit(*block);
}

}  // namespace iclab

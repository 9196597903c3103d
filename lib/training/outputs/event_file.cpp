#include "training/outputs/event_file.h"

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "core/error.h"
#include "core/text.h"
#include "io/files/input_file.h"

// A file is a run of TFRecords: a length of 8 bytes, its checksum, that many bytes, their checksum.
// The bytes are an `Event` of TensorBoard's event.proto, in the wire format of protocol buffers.
namespace iclab {
namespace {

namespace fs = std::filesystem;

// TensorBoard reads the files whose names hold "tfevents", in the order of their names.
constexpr std::string_view kEventFileStart = "events.out.tfevents.iclab.";

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

// CRC-32C, rotated and shifted as TFRecords have it.
std::string masked_checksum(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82F63B78U);
  }
  crc = ~crc;
  return bytes_of<std::uint32_t>(((crc >> 15) | (crc << 17)) + 0xA282EAD8U);
}

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 128; number >>= 7) bytes += static_cast<char>(number % 128 + 128);
  return bytes + static_cast<char>(number);
}

enum WireType { kVarint = 0, kFixed64 = 1, kLengthFirst = 2, kFixed32 = 5 };

std::string proto_field(int number, WireType type, const std::string& value) {
  return varint(number * 8 + type) + (type == kLengthFirst ? varint(value.size()) : "") + value;
}

// Of an event that `write_event` made, in which it follows the time and its own key.
Index step_of_event(std::string_view event) {
  Index step = 0;
  for (std::size_t i = 10; i < std::min<std::size_t>(event.size(), 19); ++i) {
    step |= Index{event[i] & 127} << (7 * (i - 10));
    if ((event[i] & 128) == 0) break;
  }
  return step;
}

// The record that was being written when a run was killed does not count.
Index bytes_of_events_up_to(const fs::path& path, Index step) {
  constexpr std::uint64_t kLongestEvent = 1 << 16;
  InputFile input(path);
  for (;;) {
    const Index start = input.offset();
    std::uint64_t length = 0;
    if (input.read(std::as_writable_bytes(std::span(&length, 1))) < 8 || length > kLongestEvent)
      return start;
    std::string rest(4 + length + 4, '\0');
    input.read(std::as_writable_bytes(std::span(rest)));
    const std::string_view event = std::string_view(rest).substr(4, length);
    if (!rest.ends_with(masked_checksum(event)) || step_of_event(event) > step) return start;
  }
}

// A running TensorBoard knows how far it has read each file, so new events need a new one.
std::string next_event_file(const fs::path& folder, std::optional<Index> resumed_step) try {
  Index last = 0;
  for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
    const std::string name = path.filename();
    if (!name.starts_with(kEventFileStart)) continue;
    last = std::max(last, parse_integer(name.substr(kEventFileStart.size())).value_or(0));
    fs::resize_file(path, resumed_step ? bytes_of_events_up_to(path, *resumed_step) : 0);
  }
  return folder / fmt::format("{}{:06}", kEventFileStart, last + 1);
} catch (const fs::filesystem_error& error) {
  throw RunError("{}: cannot be cut back: {}", error.path1().string(), error.code().message());
}

}  // namespace

EventFile::EventFile(const fs::path& folder, std::optional<Index> resumed_step)
    : file_(next_event_file(folder, resumed_step), OutputFile::Mode::append) {
  write_event(0, proto_field(3, kLengthFirst, "brain.Event:2"));  // file_version
  // session_log with the status START, at which a running TensorBoard drops this step and later
  // ones.
  write_event(resumed_step ? *resumed_step + 1 : 0,
              proto_field(7, kLengthFirst, proto_field(1, kVarint, varint(1))));
}

void EventFile::add(Index step, const Value& scalars) {
  constexpr std::string_view kValidation = "validation_";
  std::string summary;
  for (const auto& [name, number] : scalars.as_object()) {
    if (!number.is_number()) continue;
    const std::string tag = name.starts_with(kValidation)
                                ? "validation/" + name.substr(kValidation.size())
                                : "train/" + name;
    const std::string value = bytes_of(static_cast<float>(number.as_number()));
    summary += proto_field(1, kLengthFirst,
                           proto_field(1, kLengthFirst, tag) + proto_field(2, kFixed32, value));
  }
  write_event(step, proto_field(5, kLengthFirst, summary));
}

void EventFile::write_event(Index step, const std::string& content) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const std::string event = proto_field(1, kFixed64, bytes_of(now.count())) +
                            proto_field(2, kVarint, varint(step)) + content;
  const std::string length = bytes_of<std::uint64_t>(event.size());
  file_.write(length + masked_checksum(length) + event + masked_checksum(event));
  file_.flush();
}

}  // namespace iclab

#include "records/reader.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "records/binary.h"
#include "records/ndjson.h"
#include "records/npy.h"

namespace iclab {
namespace {

// Null for a blank line.
std::optional<Record> read_text(InputFile& input) {
  if (npy_follows(input))
    throw UsageError("this is a .npy file; convert it with cat-records x.npy y.npy");
  const std::string line = input.read_line(kMaxHeaderBytes).value_or("");
  std::string_view text = line;
  if (text.ends_with('\0')) {
    throw UsageError(
        "found a NUL byte, so this is a damaged or cut binary header, or UTF-16 text (save it as "
        "UTF-8)");
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (trim(text).empty()) return std::nullopt;
  return parse_ndjson(text);
}

void settle_kind(Record& record) {
  if (record.fields.has("kind") || record.is_row()) return;
  const bool has_inputs = record.tensors.contains("x") || record.tensors.contains("tokens");
  record.fields.set("kind", has_inputs ? "prompts" : "tensors");
}

}  // namespace

std::optional<Record> FileReader::next() {
  while (!input_.peek(1).empty()) {
    const bool binary = binary_record_follows(input_);
    // Once there has been binary data, line numbers mean nothing.
    lines_ = binary || lines_ < 0 ? -1 : lines_ + 1;
    std::string origin = lines_ < 0 ? fmt::format("{}: record {}", input_.name(), records_ + 1)
                                    : fmt::format("{}: line {}", input_.name(), lines_);
    auto record = at_place(origin, [&] {
      auto read = binary ? read_binary(input_) : read_text(input_);
      if (read) verify_checksum(*read);
      return read;
    });
    if (!record) continue;
    ++records_;
    settle_kind(*record);
    record->origin = std::move(origin);
    return record;
  }
  return std::nullopt;
}

RecordReader::RecordReader(std::vector<std::string> paths, bool needs_whole_runs)
    : paths_(std::move(paths)), needs_whole_runs_(needs_whole_runs) {
  if (paths_.empty()) paths_.emplace_back("-");
  if (std::ranges::count(paths_, "-") > 1) throw UsageError("standard input (-) is named twice");
  for (const auto& path : paths_) require_readable(path);
}

std::optional<Record> RecordReader::next() {
  while (file_ || next_path_ < paths_.size()) {
    if (!file_) {
      file_ = std::make_unique<FileReader>(paths_[next_path_++]);
      file_had_records_ = false;
    }
    if (auto record = file_->next()) {
      file_had_records_ = true;
      if (needs_whole_runs_ && record->kind() == "prompts" && !record->from_text)
        follow_run(*record);
      last_origin_ = record->origin;
      return record;
    }
    if (!file_had_records_) {
      throw UsageError("{}: is empty; did the command that writes it fail?", file_->input().name());
    }
    file_.reset();
  }
  require_run_ended(last_origin_);
  return std::nullopt;
}

void RecordReader::leave_file() {
  file_.reset();
  expected_.reset();
}

void RecordReader::require_run_ended(std::string_view place) const {
  if (!expected_) return;
  throw UsageError("{}: the stream is cut after {} of {} prompts; did its writer fail?", place,
                   expected_->first,
                   expected_->total == kEndless ? "endless" : std::to_string(expected_->total));
}

void RecordReader::follow_run(const Record& record) {
  const Prompts block(record);
  const auto place = block.place();
  if (!place || place->first == 0) require_run_ended(record.origin);
  if (!place) return;
  const RunPlace expected = expected_.value_or(RunPlace{0, place->total});
  const Index end = place->first + block.count();
  if (place->first != expected.first || place->total != expected.total || end > place->total) {
    throw UsageError(
        "{}: holds prompts {}..{} where its run goes on at {}; a block is lost or out of order",
        record.origin, place->first, end - 1, expected.first);
  }
  expected_ = end < place->total ? std::optional(RunPlace{end, place->total}) : std::nullopt;
}

}  // namespace iclab

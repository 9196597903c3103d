#include "io/records/reader.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "io/files/gzip.h"
#include "io/files/other_formats.h"
#include "io/npy/npy.h"
#include "io/npy/npz.h"
#include "io/records/binary.h"
#include "io/records/foreign_arrays.h"
#include "io/records/ndjson.h"

namespace iclab {
namespace {

// In UTF-16 or UTF-32, up to a newline, which is dropped.
std::string read_wide_line(InputFile& input, const WideEncoding& wide) {
  std::string newline(wide.unit, '\0');
  (wide.is_big_endian ? newline.back() : newline.front()) = '\n';
  std::string line;
  for (std::string unit = newline; !input.peek(wide.unit).empty(); line += unit) {
    unit.resize(input.read(std::as_writable_bytes(std::span(unit))));
    if (unit == newline) break;
    if (std::ssize(line) > wide.unit * kMaxHeaderBytes)
      throw UsageError("the line is longer than the limit of {}", bytes_text(kMaxHeaderBytes));
  }
  return line;
}

void settle_kind(Record& record) {
  if (record.fields.has("kind") || record.is_row()) return;
  const bool has_inputs = record.tensors.contains("x") || record.tensors.contains("tokens");
  record.fields.set("kind", has_inputs ? "prompts" : "tensors");
}

}  // namespace

std::string FileReader::place() const {
  return lines_ < 0 ? fmt::format("{}: record {}", input_.name(), records_ + 1)
                    : fmt::format("{}: line {}", input_.name(), record_line_);
}

// False at the end of the file.
bool FileReader::read_line() {
  if (input_.peek(1).empty()) return false;
  if (npy_follows(input_))
    throw UsageError("this is a .npy file; convert it with cat-records x.npy y.npy");
  if (lines_ <= 0 && !objects_.is_inside_object() && input_.peek(1) != "{")
    refuse_other_formats(input_.buffered());
  if (lines_ >= 0) ++lines_;
  if (!objects_.is_inside_object()) record_line_ = lines_;
  if (is_gzip(input_.buffered()))
    throw UsageError("gzip data follow plain data; name the files, or join them with zcat -f");
  if (input_.offset() == 0) wide_ = marked_encoding(input_.peek(4));
  line_ = wide_.name != nullptr ? read_wide_line(input_, wide_)
                                : input_.read_line(kMaxHeaderBytes).value_or("");
  if (wide_.name == nullptr && line_.ends_with('\0')) {
    throw UsageError(
        "found a NUL byte, so this is a damaged or cut binary header, or UTF-16 text without a "
        "byte-order mark (save it as UTF-8)");
  }
  line_ = to_utf8(std::move(line_), wide_.name);
  line_used_ = 0;
  return true;
}

std::optional<Record> FileReader::read_record() {
  record_line_ = lines_;
  for (bool has_line = line_used_ < line_.size();; has_line = true) {
    std::string_view rest = std::string_view(line_).substr(line_used_);
    auto text = has_line ? objects_.take(rest) : std::nullopt;
    line_used_ = line_.size() - rest.size();
    if (text) return parse_ndjson(*text);
    if (!objects_.is_inside_object() && wide_.name == nullptr && binary_record_follows(input_)) {
      lines_ = -1;
      return read_binary(input_);
    }
    if (!objects_.is_inside_object() && wide_.name == nullptr && npz_follows(input_)) {
      lines_ = -1;
      Record record{.tensors = read_npz(input_)};
      adopt_array_names(record);
      return record;
    }
    if (read_line()) continue;
    text = objects_.finish();
    return text ? std::optional(parse_ndjson(*text)) : std::nullopt;
  }
}

std::optional<Record> FileReader::next() {
  std::optional<Record> record;
  try {
    record = read_record();
    if (!record) return record;
    verify_checksum(*record);
  } catch (const UsageError& error) {  // the place is known only after reading
    throw UsageError("{}: {}", lines_ == 0 ? input_.name() : place(), error.what());
  }
  settle_kind(*record);
  record->origin = place();
  ++records_;
  return record;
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

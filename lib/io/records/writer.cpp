#include "io/records/writer.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "core/error.h"
#include "core/text.h"
#include "io/records/binary.h"
#include "io/records/ndjson.h"

namespace iclab {

RecordWriter::RecordWriter(const std::string& path, Format format, OutputFile::Mode mode)
    : file_(path, mode), format_(format), is_log_(mode == OutputFile::Mode::append) {
  if (format == Format::automatic) unchecked_name_ = path;
  if (!file_.is_terminal()) return;
  if (format == Format::automatic) format_ = Format::table;
  if (format == Format::binary || format == Format::npy) {
    throw UsageError("binary output would go to a terminal; use -o FILE or a pipe");
  }
}

void RecordWriter::write(const Record& record) {
  if (record.is_row() && !tags_.as_object().empty()) {
    encode({.fields = Value(record.fields).fill(tags_)});
  } else {
    encode(record);
  }
}

void RecordWriter::warn_of_misleading_name(const Record& first) const {
  const std::string extension = extension_of(unchecked_name_);
  const auto is_among = [&](std::string_view list) {
    return std::ranges::count(split(list, ' '), extension) > 0;
  };
  std::string wanted;
  if (is_among("csv npy")) wanted = extension;
  if (is_among("ndjson jsonl json") && !first.is_row()) wanted = "ndjson";
  if (is_among("safetensors") && first.is_row()) wanted = "binary";
  const char* giving = is_log_ ? "convert it with cat-records" : "give";
  std::string remedy;
  if (!wanted.empty()) remedy = fmt::format("{} --format {}", giving, wanted);
  if (is_among("npz pt pth pkl parquet h5 tsv xlsx"))
    remedy = fmt::format("there is none for .{}, so {} --format csv or npy", extension, giving);
  if (is_among("gz xz zst bz2 zip")) remedy = "to compress it, pipe it through gzip";
  if (is_among("svg png pdf")) remedy = "plot-results draws figures";
  if (remedy.empty()) return;
  warn(fmt::format("{} is written as {}, since a name does not choose the format; {}",
                   unchecked_name_, first.is_row() ? "NDJSON" : "safetensors", remedy));
}

void RecordWriter::encode(const Record& record) {
  if (!unchecked_name_.empty()) warn_of_misleading_name(record);
  unchecked_name_.clear();
  if (format_ == Format::table) {
    table_.add(record, file_);
  } else if (format_ == Format::csv) {
    csv_.add(record);
  } else if (format_ == Format::npy) {
    if (record.tensors.size() != 1) {
      throw UsageError(
          "a .npy file holds one tensor; pick it with cat-records --tensor from: {}",
          record.is_row() ? "none, as this is a row" : join(tensor_names(record.tensors)));
    }
    npy_.add(record);
  } else if (format_ == Format::ndjson || (format_ == Format::automatic && record.is_row())) {
    write_ndjson(file_, record);
  } else {
    write_binary(file_, record);
  }
}

void RecordWriter::flush() {
  table_.flush(file_);
  file_.flush();
}

void RecordWriter::finish() {
  table_.flush(file_);
  csv_.finish(file_);
  npy_.finish(file_);
  file_.commit();
}

std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension.erase(0, 1);
}

void save_record(const std::string& path, const Record& record) {
  OutputFile file(path);
  write_binary(file, record);
  file.commit();
}

}  // namespace iclab

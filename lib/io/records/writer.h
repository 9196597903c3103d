#pragma once

#include <string>
#include <vector>

#include "io/csv/csv_writer.h"
#include "io/files/output_file.h"
#include "io/npy/npy.h"
#include "io/records/record.h"
#include "io/records/table_writer.h"

namespace iclab {

enum class Format { automatic, binary, ndjson, csv, table, npy };
inline std::vector<std::string> names_of(Format /*format*/) {
  return {"auto", "binary", "ndjson", "csv", "table", "npy"};
}

// Writes records in one format. `automatic` is a table on a terminal, and elsewhere binary for
// tensors and NDJSON for rows. A file appears only when `finish` succeeds.
class RecordWriter {
 public:
  RecordWriter(const std::string& path, Format format,
               OutputFile::Mode mode = OutputFile::Mode::replace);

  Format format() const { return format_; }
  const OutputFile& file() const { return file_; }
  OutputFile& file() { return file_; }
  // False for a regular file, and for the formats that are written only at the end.
  bool can_be_endless() const {
    return !file_.is_regular() && format_ != Format::csv && format_ != Format::npy;
  }
  // Fields to add to every row from now on, unless it has its own of that name.
  void set_tags(Value tags) { tags_ = std::move(tags); }

  void write(const Record& record);
  void write_row(Value fields) { write({.fields = std::move(fields)}); }
  // Hands over all that the format allows before the end.
  void flush();
  void finish();

 private:
  void encode(const Record& record);
  void warn_of_misleading_name(const Record& first) const;

  OutputFile file_;
  Format format_;
  std::string unchecked_name_;  // until the first record, unless a format was asked for
  bool is_log_;
  Value tags_;
  CsvWriter csv_;
  TableWriter table_;
  NpyWriter npy_;
};

// A path's extension, in lower case and without the dot.
std::string extension_of(const std::string& path);

// Writes one record as a whole binary file.
void save_record(const std::string& path, const Record& record);

}  // namespace iclab

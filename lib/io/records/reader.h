#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/files/input_file.h"
#include "io/files/text_encoding.h"
#include "io/records/prompts.h"
#include "io/records/written_json.h"

namespace iclab {

// The records of one file, in either encoding.
class FileReader {
 public:
  explicit FileReader(const std::string& path) : input_(path) {}
  std::optional<Record> next();
  InputFile& input() { return input_; }

 private:
  std::string place() const;
  bool read_line();
  std::optional<Record> read_record();

  InputFile input_;
  Index records_ = 0;
  Index lines_ = 0;        // -1 once there has been binary data, as they then mean nothing
  Index record_line_ = 0;  // where the present record starts
  WideEncoding wide_;
  std::string line_;
  std::size_t line_used_ = 0;
  JsonObjects objects_;
};

// The records of the files named, in order; standard input if there are none. It notices an empty
// file and a run of prompts that is cut between two records.
class RecordReader {
 public:
  explicit RecordReader(std::vector<std::string> paths, bool needs_whole_runs = true);

  std::optional<Record> next();
  // Skips the rest of the current file.
  void leave_file();
  // Whether the current file is sure to end.
  bool file_is_finite() const { return file_ && file_->input().is_regular(); }

 private:
  void follow_run(const Record& record);
  void require_run_ended(std::string_view place) const;

  std::vector<std::string> paths_;
  bool needs_whole_runs_;
  std::size_t next_path_ = 0;
  std::unique_ptr<FileReader> file_;
  bool file_had_records_ = false;
  std::string last_origin_;
  std::optional<RunPlace> expected_;  // the next block of an unfinished run
};

}  // namespace iclab

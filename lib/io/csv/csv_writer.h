#pragma once

#include "io/files/output_file.h"
#include "io/files/spool.h"
#include "io/records/record.h"

namespace iclab {

// Rows as one CSV table with every column that any of them has, in constant memory. Prompts become
// a row per position, and other tensors a row per element.
class CsvWriter {
 public:
  void add(const Record& record);
  void finish(OutputFile& output);

 private:
  void add_row(const Value& row);
  void add_prompts(const Record& record);
  void add_elements(const Record& record);

  Value::Object header_;
  Spool rows_;
  Index prompts_ = 0;
  bool is_ascii_ = true;
};

}  // namespace iclab

#pragma once

#include <vector>

#include "io/files/output_file.h"
#include "io/records/record.h"

namespace iclab {

// Records for people: rows as an aligned table, tensors as a summary. What all the rows of a table
// say about their task and model goes above it, once.
class TableWriter {
 public:
  void add(const Record& record, OutputFile& output);
  // Rows that follow go on under the same header if they fit it.
  void flush(OutputFile& output);

 private:
  void begin_table(Value::Object header, Value caption, OutputFile& output);
  void write_pending(OutputFile& output);

  std::vector<Value> pending_;  // flattened, all of one kind
  Value captioned_;
  Value::Object header_;
  std::vector<std::size_t> widths_;
  bool wrote_something_ = false;
};

}  // namespace iclab

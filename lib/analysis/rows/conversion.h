#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/options.h"
#include "io/records/writer.h"

namespace iclab {

struct ConversionOptions {
  void declare(Options& options);

  bool from_csv = false;
  std::optional<Index> count;
  std::vector<std::string> tensors;
  bool describe = false;
  std::string split;
  std::vector<std::string> group_by;
  std::string value;
};

// What cat-records does: copies the records of the files to the output, changed as the options say.
void convert_records(const std::vector<std::string>& paths, const ConversionOptions& options,
                     RecordWriter& output);

}  // namespace iclab

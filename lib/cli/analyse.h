#pragma once

#include "cli/command.h"
#include "cli/progress_bar.h"
#include "core/error.h"
#include "core/text.h"
#include "io/records/reader.h"

namespace iclab {

// For the files that options name: none may be the output, and standard input has one reader.
inline void check_side_inputs(const Invocation& call, const Names& files) {
  require_distinct_files(files, {call.output});
  const auto readers = std::ranges::count(files, "-");
  const bool is_input = call.words.empty() || std::ranges::count(call.words, "-") > 0;
  if (readers > (is_input ? 0 : 1))
    throw UsageError("standard input (-) can be read only once; name a file");
}

// The body of an analysis tool: calls work(input, output, pool, progress) and commits the output.
template <class Work>
int analyse(const Invocation& call, const std::string& tool, const Work& work) {
  RecordReader input(call.words);
  const auto output = call.open_output();
  ThreadPool pool(call.threads);
  ProgressBar progress(tool);
  work(input, *output, pool, progress);
  output->finish();
  return 0;
}

}  // namespace iclab

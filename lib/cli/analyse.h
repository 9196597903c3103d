#pragma once

#include "cli/command.h"
#include "cli/progress_bar.h"
#include "io/records/reader.h"

namespace iclab {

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

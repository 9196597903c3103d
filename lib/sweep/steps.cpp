#include "sweep/steps.h"

#include <array>
#include <filesystem>

#include "core/error.h"
#include "io/records/json.h"
#include "sweep/attempt.h"
#include "sweep/gathering.h"
#include "sweep/planning.h"
#include "sweep/status.h"

namespace iclab::sweep {
namespace {

Index number_in(const std::string& word) {
  if (const auto number = parse_integer(word)) return *number;
  throw UsageError("{} is not an integer", excerpt(word));
}

// Make shows the output of a step that fails as its own error.
template <class Work>
int answer_make(OutputFile& output, const Work& work) {
  try {
    output.write(work());
    return 0;
  } catch (const UsageError& error) {
    output.write(error.what());
    return 2;
  }
}

int check_step(const std::string& sweep, const Names& a, OutputFile& output) {
  return answer_make(output, [&] {
    check_declaration({.name = sweep,
                       .axes = words_of(a[0]),
                       .unset = words_of(a[1]),
                       .expanded_once = words_of(a[2]),
                       .allow_failed = std::string(trim(a[3]))});
    return "";
  });
}

int plan_step(const std::string& sweep, const Names& a, OutputFile& output) {
  const TemporaryPath walk(a[0]);
  return answer_make(output, [&] { return join(plan_runs(sweep, lines_of(a[0])), " "); });
}

int begin_step(const std::string& /*sweep*/, const Names& a, OutputFile& output) {
  const Run run(a[0]);
  if (begin_attempt(run)) output.write(run.command);
  return 0;
}

int end_step(const std::string& /*sweep*/, const Names& a, OutputFile& /*output*/) {
  end_attempt(Run(a[0]), {.exit_code = number_in(a[1]),
                          .seconds = number_in(a[2]),
                          .earlier_log_bytes = number_in(a[3])});
  return 0;
}

int report_step(const std::string& sweep, const Names& a, OutputFile& output) {
  output.write(note_finished(sweep, Run(a[0]), a[1], number_in(a[2]), number_in(a[3])));
  return 0;
}

int status_step(const std::string& /*sweep*/, const Names& a, OutputFile& output) {
  const TemporaryPath plan(a[0]);
  for (const Run& run : read_plan(a[0])) output.write(to_json(status_row(run)) + "\n");
  return 0;
}

int missing_step(const std::string& /*sweep*/, const Names& a, OutputFile& output) {
  Index longest = 0;
  std::string lines;
  for (const Run& run : read_plan(a[0])) {
    const Status status = run.status();
    if (status.state == State::done) {
      longest = std::max(longest, status.seconds + 1);
    } else {
      lines += run.line + "\n";
    }
  }
  output.write(fmt::format("{}\n{}", longest, lines));
  return 0;
}

int progress_step(const std::string& sweep, const Names& a, OutputFile& output) {
  output.write(progress_text(sweep, tally_of(read_plan(a[0]), number_in(a[1]))) + "\n");
  return 0;
}

int gather_step(const std::string& sweep, const Names& a, OutputFile& /*output*/) {
  const TemporaryPath plan(a[0]);
  const TemporaryPath progress(a[1]);
  gather(sweep, a[0], words_of(a[2]), a[3] == "yes");
  return 0;
}

}  // namespace

std::span<const Step> step_table() {
  static constexpr auto kTable = std::to_array<Step>({
      {"check", "AXES UNSET EXPANDED_ONCE ALLOW_FAILED", "refuses a bad declaration", check_step},
      {"plan", "WALK", "refuses a bad grid, and lists the folders of the runs to do; deletes WALK",
       plan_step},
      {"begin", "LINE", "readies a run's folder, and prints its command if that is to be started",
       begin_step},
      {"end", "LINE CODE SECONDS LOG_BYTES", "judges the run, and writes its outcome", end_step},
      {"report", "LINE PROGRESS TOTAL BEGAN", "counts a finished run, and prints the progress",
       report_step},
      {"status", "PLAN", "a row for each run; deletes PLAN", status_step},
      {"missing", "PLAN", "the most seconds of a done run, or 0, and then the lines of the others",
       missing_step},
      {"progress", "PLAN SECONDS", "how many of these runs have finished", progress_step},
      {"gather", "PLAN PROGRESS AXES ALLOW_FAILED",
       "writes the two result files; deletes PLAN and PROGRESS", gather_step},
  });
  return kTable;
}

int run_step(const Names& words, OutputFile& output) {
  const auto table = step_table();
  const Step& step = find_named(table, "step", words.empty() ? "" : words[0]);
  if (words.size() != 2 + words_of(step.arguments).size())
    throw UsageError("{} takes SWEEP {}", step.name, step.arguments);
  set_tool_name("sweep " + words[1]);
  return step.run(words[1], {words.begin() + 2, words.end()}, output);
}

}  // namespace iclab::sweep

#include "sweep/status.h"

#include <ctime>
#include <filesystem>
#include <fstream>

#include "core/error.h"
#include "core/options.h"
#include "io/files/file_lock.h"

namespace iclab::sweep {
namespace {

std::string duration_text(Index seconds) {
  if (seconds >= 3600) return fmt::format("{} h {} min", seconds / 3600, seconds % 3600 / 60);
  return seconds >= 100 ? fmt::format("{} min", (seconds + 30) / 60) : fmt::format("{} s", seconds);
}

}  // namespace

Value status_row(const Run& run) {
  const Status status = run.status();
  Value row = Value::object({{"run", run.folder}, {"state", name_of(status.state)}});
  if (status.state == State::done) row.set("seconds", status.seconds);
  if (status.state == State::failed) row.set("error", status.reason);
  return row;
}

std::string progress_text(const std::string& sweep, const Tally& tally) {
  std::string text = fmt::format("{}: {} of {} runs", sweep, tally.finished, tally.total);
  if (tally.failed > 0) text += fmt::format(", {} failed", tally.failed);
  if (tally.finished == 0 || tally.finished >= tally.total) return text;
  return text + fmt::format(", about {} left",
                            duration_text(ceil_div(tally.seconds * (tally.total - tally.finished),
                                                   tally.finished)));
}

Tally tally_of(const std::vector<Run>& runs, Index seconds) {
  Tally tally{.total = std::ssize(runs), .seconds = seconds};
  for (const Run& run : runs) {
    const State state = run.status().state;
    tally.finished += state == State::done || state == State::failed ? 1 : 0;
    tally.failed += state == State::failed ? 1 : 0;
  }
  return tally;
}

std::string note_finished(const std::string& sweep, const Run& run,
                          const std::string& progress_file, Index total, Index began) {
  const Status status = run.status();
  std::filesystem::create_directories(std::filesystem::path(progress_file).parent_path());
  const FileLock lock(progress_file);
  // The file is one line: the earliest start, and the runs that have finished and failed.
  Tally tally;
  if (Index start = 0; std::ifstream(progress_file) >> start >> tally.finished >> tally.failed)
    began = std::min(began, start);
  ++tally.finished;
  tally.failed += status.state == State::failed ? 1 : 0;
  // Written in place, since some file systems go to the disk when a file is emptied and refilled.
  std::fstream(progress_file) << fmt::format("{:20} {:20} {:20}\n", began, tally.finished,
                                             tally.failed);
  tally.total =
      std::max(total, tally.finished);  // make cannot count a run whose input changes midway
  tally.seconds = std::time(nullptr) - began + 1;
  std::string text =
      fmt::format("{} ({} {})\n", progress_text(sweep, tally),
                  std::filesystem::path(run.folder).filename().string(), name_of(status.state));
  // One cause often fails every run, and a long sweep is better stopped than waited for.
  if (status.state == State::failed && tally.failed == 1)
    text += fmt::format("{}: the first failure: {}\n", sweep, status.reason);
  return text;
}

}  // namespace iclab::sweep

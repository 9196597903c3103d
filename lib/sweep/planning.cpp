#include "sweep/planning.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/error.h"

namespace iclab::sweep {
namespace {

// Make or bash would take these for syntax in the name of a folder or a target.
constexpr std::string_view kAwkwardSigns = R"(!"#$%&'()*/:;<=>?@[\]^`{|}~)";

std::string awkward_sign_in(std::string_view text, std::string_view more = "") {
  const auto at = text.find_first_of(std::string(kAwkwardSigns).append(more));
  return at == std::string_view::npos ? "" : std::string(1, text[at]);
}

bool has_repeats(const Names& words) {
  return std::set(words.begin(), words.end()).size() < words.size();
}

void check_axis(const std::string& axis, const Names& values) {
  const std::string list = join(values, " ");
  if (values.empty()) throw UsageError("the axis {} has no values", axis);
  if (has_repeats(values)) throw UsageError("the axis {} has a value twice: {}", axis, list);
  std::string sign = awkward_sign_in(list);
  if (sign.empty() && std::ranges::count(values, ".") + std::ranges::count(values, "..") > 0)
    sign = ".";
  if (sign.empty()) return;
  throw UsageError(
      "the values of {0} name folders and cannot have `{1}`: {2}; use short names and look them up "
      "as $(OPTIONS.$({0}))",
      axis, sign, list);
}

std::vector<Run> checked_runs(const Names& walk) {
  std::vector<Run> runs;
  std::set<std::string> folders;
  for (const std::string& line : walk) {
    if (line.starts_with("axis ")) {
      const Names words = words_of(line);
      check_axis(words.at(1), {words.begin() + 2, words.end()});
    } else if (line.starts_with("run ")) {
      const Run& run = runs.emplace_back(line.substr(line.find(' ') + 1));
      if (!folders.insert(run.folder).second)
        throw UsageError("two runs would share {}; take the _ out of their values", run.folder);
      if (trim(run.command).empty()) throw UsageError("RUN is empty for {}", run.folder);
    } else {
      throw UsageError("RUN has several lines; join them with && and a backslash");
    }
  }
  if (runs.empty()) throw UsageError("SKIP leaves no run");
  return runs;
}

// A file that a command names cannot count as a need, since the run may as well write it. But what
// the runs wrote is older than the gathered rows, so a newer file has been edited.
void warn_of_edited_files(const std::string& sweep, const std::vector<Run>& done) {
  const std::string gathered = sweep + ".ndjson";
  if (done.empty() || !std::filesystem::exists(gathered)) return;
  std::set<std::string> named;
  for (const Run& run : done)
    std::ranges::move(words_of(run.command, " \t;<=\"'|)"), std::inserter(named, named.end()));
  for (const Run& run : done) {
    for (const std::string& need : run.needs) named.erase(need);
  }
  const std::string runs_folder =
      std::filesystem::path(done[0].folder).parent_path().parent_path() / "";
  for (const std::string& word : named) {
    std::error_code ignored;
    if (word.starts_with(runs_folder) || word.starts_with("/dev/")) continue;
    if (std::filesystem::is_regular_file(word, ignored) && is_newer(word, gathered))
      warn(word +
           " has changed, but no finished run is done again; if the runs read it, add it to NEEDS");
  }
}

}  // namespace

void check_declaration(const Declaration& sweep) {
  const Names reserved{"GRID",  "RUN",     "RUNS", "RUN_DIR", "RESUME", "SWEEPS",
                       "NEEDS", "OUTPUTS", "SKIP", "ON",      "PATH",   "SHELL"};
  if (const std::string sign = awkward_sign_in(sweep.name, "."); !sign.empty())
    throw UsageError("its name may not contain {}", sign);
  if (sweep.axes.empty())
    throw UsageError("GRID is not set; list the names of the axes before the include");
  if (has_repeats(sweep.axes))
    throw UsageError("GRID names an axis twice: {}", join(sweep.axes, " "));
  for (const std::string& axis : sweep.axes) {
    if (std::ranges::count(reserved, axis) > 0 || !awkward_sign_in(axis, ".,").empty())
      throw UsageError("{} cannot be the name of an axis", axis);
    if (std::ranges::count(sweep.unset, axis) > 0)
      throw UsageError("GRID names the axis {} but no variable of that name lists its values",
                       axis);
  }
  if (std::ranges::count(sweep.unset, "RUN") > 0)
    throw UsageError("RUN is not set; give the command before the include");
  if (!sweep.allow_failed.empty() && sweep.allow_failed != "yes" && sweep.allow_failed != "no")
    throw UsageError("ALLOW_FAILED is yes or no");
  if (!sweep.expanded_once.empty())
    throw UsageError("write `{0} =` and not `{0} :=` so that each run gets its own values",
                     sweep.expanded_once[0]);
}

Names plan_runs(const std::string& sweep, const Names& walk) {
  Names stale;
  std::vector<Run> done;
  for (Run& run : checked_runs(walk))
    run.is_done() ? done.push_back(std::move(run)) : stale.push_back(run.folder);
  warn_of_edited_files(sweep, done);
  return stale;
}

}  // namespace iclab::sweep

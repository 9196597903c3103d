#include "sweep/attempt.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/error.h"
#include "io/records/json.h"

namespace iclab::sweep {
namespace {

namespace fs = std::filesystem;

std::string shell_quoted(const std::string& word) {
  return "'" + join(split(word, '\''), R"('\'')") + "'";
}

void remove_files(const Run& run, bool (*is_unwanted)(const std::string& name)) {
  const std::vector<fs::directory_entry> entries(fs::directory_iterator(run.folder), {});
  for (const fs::directory_entry& entry : entries) {
    if (is_unwanted(entry.path().filename())) fs::remove_all(entry);
  }
}

Names last_log_lines(const Run& run, Index earlier_bytes) {
  constexpr std::size_t kMostLines = 20;
  std::ifstream log(run.file("log"));
  log.seekg(earlier_bytes);
  Names lines;
  for (std::string line; std::getline(log, line);) {
    if (lines.size() == kMostLines) lines.erase(lines.begin());
    lines.push_back(line);
  }
  return lines;
}

// The cause is the first message, since the tools after the one that failed only complain of their
// input. Python gives the cause after its traceback, and a broken pipe only follows a reader's end.
std::string exit_reason(const Run& run, const Ending& ending) {
  constexpr Index kBrokenPipe = 141;
  constexpr std::size_t kLongestCause = 300;
  const Names lines = last_log_lines(run, ending.earlier_log_bytes);
  const auto cause = std::ranges::find_if(lines, [](const std::string& line) {
    const auto starts = [&](const char* start) { return line.starts_with(start); };
    return !line.empty() && line.find("warning:") == std::string::npos &&
           std::ranges::none_of(
               std::array{"Traceback ", "  ", "Exception ignored ", "BrokenPipeError"}, starts);
  });
  std::string code = fmt::format("exit {}", ending.exit_code);
  if (cause != lines.end()) return code + ": " + cause->substr(0, kLongestCause);
  const bool lost_reader =
      ending.exit_code == kBrokenPipe || join(lines).find("BrokenPipeError") != std::string::npos;
  if (!lost_reader || run.command.find("until_enough") != std::string::npos) return code;
  return code +
         ": a command wrote to a reader that had left; if it is an endless generator, put "
         "until_enough before it";
}

// jq writes a NaN as null, and an infinity as the largest number.
std::string row_fault(const Value& row) {
  if (!row.is_object()) return "its output is not NDJSON rows";
  if (row.get("kind") == "prompts" || row.get("kind") == "model")
    return "it wrote prompts or a model, not rows";
  if (const Value* error = row.as_object().find("error"))
    return "a row has an error: " + (error->is_string() ? error->as_string() : to_json(*error));
  const Value* value = row.as_object().find("value");
  const bool is_lost =
      value != nullptr &&
      (value->is_null() || (value->is_number() && std::abs(value->as_number()) > 1e308));
  return is_lost ? "a value is not finite" : "";
}

// Empty if the run is a success.
std::string output_fault(const Run& run) {
  const std::string strict = run.file(".strict");
  const bool is_json = rewrite_with_jq(run.file("stdout"), strict);
  std::ifstream rows(strict);
  fs::remove(strict);
  if (!is_json) return "its output is not NDJSON rows";
  if (rows.peek() == EOF) return "it wrote no rows";
  try {
    for (std::string line; std::getline(rows, line);) {
      if (std::string fault = row_fault(parse_json(line)); !fault.empty()) return fault;
    }
  } catch (const UsageError& error) {  // a row is over one of the limits
    return error.what();
  }
  for (const std::string& output : run.outputs) {
    if (!fs::exists(output) && output != run.file("rows.ndjson"))
      return "it did not write " + output.substr(run.folder.size() + 1);
  }
  return "";
}

void fail_run(const Run& run, const std::string& reason) {
  write_lines(run.file("outcome"), {"failed " + reason.substr(0, reason.find('\n'))});
}

}  // namespace

bool rewrite_with_jq(const std::string& from, const std::string& to) {
  return std::system(
             fmt::format("jq -c . <{} >{} 2>/dev/null", shell_quoted(from), shell_quoted(to))
                 .c_str()) == 0;
}

bool begin_attempt(const Run& run) {
  if (run.is_done()) return false;
  for (const char* name : {"outcome", "rows.ndjson"}) fs::remove(run.file(name));
  // A checkpoint of another command, or of other inputs, must not be resumed.
  if (!run.is_up_to_date("command")) {
    remove_files(run, [](const std::string& name) { return name != ".lock"; });
    write_lines(run.file("command"), {run.command});
  }
  const std::ofstream log(run.file("log"), std::ios::app);
  const std::string lacking = run.lacking_input();
  if (!lacking.empty()) fail_run(run, fmt::format("it needs {}, which was not made", lacking));
  return lacking.empty();
}

void end_attempt(const Run& run, const Ending& ending) {
  const std::string reason = ending.exit_code != 0 ? exit_reason(run, ending) : output_fault(run);
  if (!reason.empty()) return fail_run(run, reason);
  fs::rename(run.file("stdout"), run.file("rows.ndjson"));
  write_lines(run.file("outcome"), {fmt::format("done {}", ending.seconds)});
  // In the makefile the outputs depend on `outcome`, so they get its time.
  for (const std::string& output : run.outputs)
    fs::last_write_time(output, fs::last_write_time(run.file("outcome")));
  remove_files(run, [](const std::string& name) { return name.starts_with("checkpoint"); });
  std::error_code absent;
  if (fs::file_size(run.file("log"), absent) == 0) fs::remove(run.file("log"));
}

}  // namespace iclab::sweep

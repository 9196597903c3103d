#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/text.h"

namespace iclab::sweep {

// unfinished: it was started and has no outcome, so it is running or was stopped.
enum class State { done, failed, unfinished, waiting };
inline Names names_of(State /*unused*/) { return {"done", "failed", "unfinished", "waiting"}; }

struct Status {
  State state = State::waiting;
  Index seconds = 0;     // that a done run took
  std::string reason{};  // why a run failed
};

// One point of a grid. Its folder holds:
//   command      what was last started there
//   log          its standard error, over all attempts
//   outcome      "done SECONDS" or "failed REASON"; absent while it runs, or if it was stopped
//   rows.ndjson  its standard output, only after a success
//   .lock        held while it runs
struct Run {
  // From FOLDER|VALUES|NEEDS|OUTPUTS|COMMAND, as make writes it.
  explicit Run(std::string plan_line);

  std::string file(std::string_view name) const { return folder + "/" + std::string(name); }
  Status status() const;
  bool is_done() const { return status().state == State::done; }
  // Whether the folder belongs to today's command, and no input is newer than this file of it.
  bool is_up_to_date(std::string_view name) const;
  // An input that is absent, or was left by a run that did not succeed. Empty if there is none.
  std::string lacking_input() const;

  std::string line;
  std::string folder;
  Names values;  // in the order of the axes
  Names needs;
  Names outputs;
  std::string command;
};

// A plan is a file with a line for each run.
std::vector<Run> read_plan(const std::string& path);

// The words of a list, as make and bash part them.
Names words_of(std::string_view list, std::string_view separators = " \t");
// Without their newlines. An absent file has none.
Names lines_of(const std::string& path);
// The file is whole or absent.
void write_lines(const std::string& path, const Names& lines);
// As bash's -nt, except that an absent file is never newer.
bool is_newer(const std::string& path, const std::string& other);

}  // namespace iclab::sweep

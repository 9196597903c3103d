#include "sweep/gathering.h"

#include <filesystem>
#include <fstream>
#include <functional>

#include "analysis/rows/row_summary.h"
#include "core/error.h"
#include "io/files/file_lock.h"
#include "io/files/output_file.h"
#include "io/records/flat_row.h"
#include "io/records/json.h"
#include "sweep/attempt.h"
#include "sweep/survey.h"

namespace iclab::sweep {
namespace {

// The rows of the runs that are done, in one file beside the plan. A null ends each run's rows.
class DoneRows {
 public:
  DoneRows(const std::vector<Run>& runs, const std::string& plan)
      : runs_(runs), strict_(plan + ".rows") {
    const TemporaryPath joined(plan + ".joined");
    std::ofstream file(joined.c_str());
    for (const Run& run : runs) {
      const std::ifstream rows(run.file("rows.ndjson"));
      file << rows.rdbuf() << "\nnull\n";
    }
    if (!file.flush() || !rewrite_with_jq(joined.c_str(), strict_.c_str()))
      throw RunError(
          "the runs' rows cannot be gathered; is the disk full, or was a rows.ndjson edited?");
  }

  void for_runs(const std::function<void(const Run&, const std::vector<Value>&)>& visit) const {
    std::ifstream file(strict_.c_str());
    for (const Run& run : runs_) {
      std::vector<Value> rows;
      for (std::string line; std::getline(file, line) && line != "null";)
        rows.push_back(parse_json(line));
      visit(run, rows);
    }
  }

 private:
  const std::vector<Run>& runs_;
  TemporaryPath strict_;
};

struct Failure {
  Run run;
  std::string reason;
};

std::string reason_of(const Status& status) {
  if (status.state == State::failed) return status.reason;
  return status.state == State::unfinished ? "it was stopped before its end"
                                           : "it has not been run";
}

// The means, each with the number of runs that its cell lacks, and then those runs.
Names summary_lines(std::vector<Value> means, const std::vector<Failure>& failures,
                    const Survey& survey) {
  const auto cell_of = [columns = survey.cell_columns()](const Value& row) {
    const Value flat = flattened(row);
    Value::Array cell;
    for (const std::string& name : columns) cell.push_back(flat.get(name));
    return to_json(cell, KeyOrder::sorted);
  };
  std::map<std::string, Index> lacking;
  for (const Failure& failure : failures) ++lacking[cell_of(survey.tags_of(failure.run))];
  Names lines;
  for (Value& mean : means) lines.push_back(to_json(mean.set("failed", lacking[cell_of(mean)])));
  for (const auto& [run, reason] : failures) {
    lines.push_back(to_json(Value::object({{"kind", "failure"}})
                                .merge(survey.tags_of(run))
                                .set("error", reason)
                                .set("log", run.file("log"))));
  }
  return lines;
}

// Make compares .SWEEP.layout with today's grid, and so notices a dropped or reordered value.
void write_results(const std::string& sweep, const DoneRows& done,
                   const std::vector<Failure>& failures, const Survey& survey,
                   const std::string& layout) {
  const Names columns = survey.group_columns();
  RowSummary summary(columns, "");
  OutputFile all_rows(sweep + ".ndjson");
  done.for_runs([&](const Run& run, const std::vector<Value>& rows) {
    const Value tags = survey.tags_of(run);
    for (const Value& row : rows) {
      // Every record has a kind, which rows from other programs may lack.
      const Value tagged = Value::object({{"kind", "result"}}).merge(row).merge(tags);
      all_rows.write(to_json(tagged) + "\n");
      if (auto kept = averageable(tagged))
        summary.add({.fields = std::move(*kept), .origin = run.folder});
    }
  });
  const Names lines = summary_lines(summary.rows(), failures, survey);
  std::filesystem::remove("." + sweep + ".layout");
  all_rows.commit();
  write_lines(sweep + ".summary.ndjson", lines);
  std::filesystem::last_write_time(sweep + ".summary.ndjson",
                                   std::filesystem::last_write_time(sweep + ".ndjson"));
  write_lines("." + sweep + ".layout", {layout});
}

}  // namespace

void gather(const std::string& sweep, const std::string& plan, const Names& axes,
            bool allows_failed) {
  constexpr std::size_t kMostNamed = 10;
  const std::filesystem::path state = std::filesystem::path(plan).parent_path();
  const FileLock lock(state / "gather.lock", sweep + ".ndjson");
  // Tasks that are still queued in Slurm must not undo these runs with older commands.
  if (std::filesystem::exists(state / "wanted")) write_lines(state / "wanted", lines_of(plan));

  std::vector<Run> done;
  std::vector<Failure> failures;
  std::string layout = join(axes, " ");
  std::vector<Run> runs = read_plan(plan);
  Survey survey(axes, runs);
  for (Run& run : runs) {
    layout += " " + run.folder;
    const Status status = run.status();
    status.state == State::done ? done.push_back(std::move(run))
                                : failures.push_back({std::move(run), reason_of(status)});
  }
  const DoneRows rows(done, plan);
  rows.for_runs(std::bind_front(&Survey::add, &survey));
  for (const std::string& note : survey.notes()) report(note);
  write_results(sweep, rows, failures, survey, layout);

  if (failures.empty())
    return fmt::print(stderr,
                      "{0}: {1} runs in {0}.ndjson, and their means in {0}.summary.ndjson\n", sweep,
                      done.size());
  for (const Failure& failure : std::span(failures).first(std::min(kMostNamed, failures.size())))
    fmt::print(stderr, "{}: {}\n", failure.run.folder, one_line(failure.reason));
  const std::string message = fmt::format(
      "{} of {} runs failed or did not finish; {}.summary.ndjson names them, and a rerun tries "
      "them again",
      failures.size(), failures.size() + done.size(), sweep);
  if (!allows_failed) throw RunError("{}", message);
  warn(message);
}

}  // namespace iclab::sweep

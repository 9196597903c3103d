#include "sweep/run.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/error.h"
#include "io/files/output_file.h"

namespace iclab::sweep {
namespace {

bool is_there(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

}  // namespace

Names words_of(std::string_view list, std::string_view separators) {
  Names words;
  for (auto first = list.find_first_not_of(separators); first != std::string_view::npos;) {
    const auto end = list.find_first_of(separators, first);
    words.emplace_back(list.substr(first, end - first));
    first = list.find_first_not_of(separators, end);
  }
  return words;
}

Names lines_of(const std::string& path) {
  Names lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

void write_lines(const std::string& path, const Names& lines) {
  OutputFile file(path);
  for (const std::string& line : lines) file.write(line + "\n");
  file.commit();
}

bool is_newer(const std::string& path, const std::string& other) {
  std::error_code absent;  // an absent file gets the earliest time
  return std::filesystem::last_write_time(path, absent) >
         std::filesystem::last_write_time(other, absent);
}

Run::Run(std::string plan_line) : line(std::move(plan_line)) {
  const Names fields = split(line, '|');
  if (fields.size() < 5) throw UsageError("{} is no line of a plan", excerpt(line));
  folder = fields[0];
  values = words_of(fields[1]);
  needs = words_of(fields[2]);
  outputs = words_of(fields[3]);
  command = join({fields.begin() + 4, fields.end()}, "|");
}

bool Run::is_up_to_date(std::string_view name) const {
  return is_there(file(name)) && lines_of(file("command")) == Names{command} &&
         std::ranges::none_of(needs,
                              [&](const std::string& need) { return is_newer(need, file(name)); });
}

std::string Run::lacking_input() const {
  for (const std::string& need : needs) {
    const std::filesystem::path owner = std::filesystem::path(need).parent_path();
    const bool is_of_bad_run =
        !owner.empty() && is_there(owner / ".lock") && !is_there(owner / "rows.ndjson");
    if (!is_there(need) || is_of_bad_run) return need;
  }
  return "";
}

Status Run::status() const {
  if (!is_up_to_date("outcome"))
    return {is_up_to_date("command") ? State::unfinished : State::waiting};
  const std::string outcome = join(lines_of(file("outcome")), " ");
  const std::string detail = outcome.substr(outcome.find(' ') + 1);
  if (outcome.starts_with("failed ")) return {.state = State::failed, .reason = detail};
  if (!outcome.starts_with("done ") || !std::ranges::all_of(outputs, is_there) ||
      !lacking_input().empty())
    return {};
  return {.state = State::done, .seconds = parse_integer(detail).value_or(0)};
}

std::vector<Run> read_plan(const std::string& path) {
  std::vector<Run> runs;
  for (std::string& line : lines_of(path)) runs.emplace_back(std::move(line));
  return runs;
}

}  // namespace iclab::sweep

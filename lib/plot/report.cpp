#include "plot/report.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "core/error.h"
#include "core/text.h"
#include "io/records/flat_row.h"
#include "io/records/reader.h"
#include "plot/conditions.h"
#include "plot/filter.h"
#include "plot/markup.h"
#include "plot/report_style.h"

namespace iclab::plot {
namespace {

struct Verdict {
  std::string_view name;
  std::string_view sign;
};
// A claim has the first of these that any of its rows has. `measured` stands for no verdict.
constexpr Verdict kVerdicts[] = {
    {"violated", "✗"}, {"inconclusive", "?"}, {"holds", "✓"}, {"measured", "·"}, {"not run", "–"}};
enum : std::size_t { kViolated, kInconclusive, kHolds, kNoVerdict, kNotRun };  // places in it

std::string badge(std::size_t verdict, const std::string& count = "") {
  return fmt::format(R"(<span class="verdict {0}">{1} {2}{0}</span>)", kVerdicts[verdict].name,
                     kVerdicts[verdict].sign, count);
}

// "0.412 ± 0.013": the value to the second digit of its error.
std::string measurement_text(const Value& value, const Value& se) {
  if (!value.is_number()) return value.is_null() ? "" : value.text();
  const double number = value.as_number();
  if (!se.is_number() || se.as_number() <= 0)
    return value.is_integer() ? value.text() : number_text(number, 4);
  const double error = se.as_number();
  const double decimals = 1 - std::floor(std::log10(error));
  if (decimals < 0 || decimals > 6 || std::abs(number) >= 1e6)
    return number_text(number, 4) + " ± " + number_text(error, 2);
  return fmt::format("{0}{1:.{3}f} ± {2:.{3}f}", number < 0 ? "−" : "", std::abs(number), error,
                     static_cast<int>(decimals));
}

// On a narrower screen the figure scrolls rather than shrinks. 0 if its width is not in pixels.
double legible_width(std::string_view svg) {
  constexpr std::string_view kWidth = " width=\"";
  const auto at = svg.find(kWidth, svg.find("<svg"));
  if (at == svg.npos) return 0;
  svg.remove_prefix(at + kWidth.size());
  return 0.55 * parse_number(svg.substr(0, svg.find('"'))).value_or(0);
}

class Report {
 public:
  void add(const Value& row, const std::filesystem::path& folder) {
    if (row.get("kind") != "check")
      throw UsageError("--report takes only `check` rows; choose them with --where kind=check");
    for (const char* field : {"study", "claim", "statement"}) {
      if (!row.has(field)) throw UsageError("--report needs the field `{}` in each row", field);
    }
    verdicts_.push_back(kNoVerdict);
    if (row.has("verdict"))
      verdicts_.back() = &find_named(kVerdicts, "verdict", row.get("verdict").text()) - kVerdicts;
    auto& paths = figures_of_.emplace_back();
    for (const auto& name : split(row.has("figure") ? row.get("figure").text() : "", ',')) {
      if (!trim(name).empty()) paths.push_back(load_figure(folder / trim(name)));
    }
    table_.add(row);
  }

  std::string page(const std::string& title) const {
    std::string contents;
    std::string body;
    std::vector<int> counts(std::size(kVerdicts));
    for (const Rows& study : table_.group(table_.all_rows(), {"study"})) {
      const std::string name = text(study.front(), "study");
      contents += fmt::format("<h3>{}</h3>\n<ul>\n", name);
      body += fmt::format("<h2>{}</h2>\n", name);
      std::vector<Rows> claims = table_.group(study, {"claim", "statement"});
      std::sort(claims.begin(), claims.end());  // by their first rows
      for (const Rows& claim : claims) {
        ++counts[verdict_of(claim)];
        contents +=
            fmt::format("<li>{} <a href=\"#claim-{}\">{}</a></li>\n", badge(verdict_of(claim)),
                        claim.front(), text(claim.front(), "statement"));
        body += article(claim);
      }
      contents += "</ul>\n";
    }
    std::string summary;
    for (const std::size_t verdict : {kHolds, kViolated, kInconclusive, kNoVerdict, kNotRun}) {
      if (verdict < kNoVerdict || counts[verdict] > 0)
        summary += ' ' + badge(verdict, fmt::format("{} ", counts[verdict]));
    }
    return fmt::format(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>{0}</title>\n<style>{1}</style>\n</head>\n<body>\n<h1>{0}</h1>\n"
        "<p>Claims:{2}</p>\n<nav>\n{3}</nav>\n<main>\n{4}</main>\n</body>\n</html>\n",
        escaped(title), kReportStyle, summary, contents, body);
  }

 private:
  std::string load_figure(const std::filesystem::path& file) {
    std::string path = file.lexically_normal();
    if (images_.contains(path)) return path;
    if (!std::filesystem::is_regular_file(file)) throw UsageError("the figure {} is missing", path);
    const std::string svg = InputFile(std::filesystem::absolute(file)).read_all();
    if (svg.find("<svg") == svg.npos) throw UsageError("the figure {} is not SVG", path);
    images_[path] = fmt::format(R"(style="min-width:{:.0f}px" src="data:image/svg+xml;base64,{}")",
                                legible_width(svg), base64(svg));
    return path;
  }

  std::string text(Row row, const std::string& column) const {
    return table_.code(row, column) == 0 ? "" : escaped(table_.at(row, column).text());
  }

  std::size_t verdict_of(const Rows& claim) const {
    std::size_t worst = kNotRun;
    for (const Row row : claim) worst = std::min(worst, verdicts_[row]);
    return worst;
  }

  // Each distinct value of a column, between `before` and `after`.
  std::string each(const Rows& claim, const std::string& column, std::string_view before,
                   std::string_view after) const {
    std::string html;
    for (const Rows& rows : table_.group(claim, {column})) {
      if (const std::string value = text(rows.front(), column); !value.empty())
        html += fmt::format("{}{}{}\n", before, value, after);
    }
    return html;
  }

  std::string table_row(Row row, const Columns& conditions, bool shows_published) const {
    std::string details = describe(table_, row, conditions);
    if (const Value& runs = table_.at(row, "runs"); !runs.is_null())
      details +=
          fmt::format("{}{} run{}", details.empty() ? "" : ", ", runs.text(), runs == 1 ? "" : "s");
    std::vector<std::string> targets;
    for (const std::string column : {"expected", "bound"}) {
      if (table_.code(row, column) != 0)
        targets.push_back(column + ' ' + measurement_text(table_.at(row, column), {}));
    }
    const Value& ours = table_.at(row, table_.code(row, "value") == 0 ? "error" : "value");
    return fmt::format(
        "<tr><td data-name=\"Quantity\">{}<small>{}</small></td>{}"
        "<td data-name=\"Ours\" class=\"{}\">{}</td><td data-name=\"Against\" "
        "class=\"number\">{}</td>"
        "<td data-name=\"Verdict\">{}</td></tr>\n",
        text(row, "quantity"), escaped(details),
        shows_published ? "<td data-name=\"Published\">" + text(row, "published") + "</td>" : "",
        ours.is_number() ? "number" : "", escaped(measurement_text(ours, table_.at(row, "se"))),
        escaped(join(targets)), verdicts_[row] == kNoVerdict ? "" : badge(verdicts_[row]));
  }

  std::string article(const Rows& claim) const {
    const Row first = claim.front();
    std::string html = fmt::format(
        "<article id=\"claim-{}\">\n<h3>{}</h3>\n<p>{} <code class=\"name\">{}</code></p>\n", first,
        text(first, "statement"), badge(verdict_of(claim)), text(first, "claim"));
    const bool published_varies = varies(table_, claim, "published");
    if (!published_varies) html += each(claim, "published", "<p><b>Published:</b> ", "</p>");
    html += fmt::format(
        "<table>\n<thead><tr><th>Quantity</th>{}<th>Ours</th><th>Against</th><th>Verdict</th></"
        "tr></thead>\n<tbody>\n",
        published_varies ? "<th>Published</th>" : "");
    Columns conditions = missing_conditions(table_, claim, {"quantity"}, {});
    for (const std::string seed : {"seed", "model.seed", "task.seed"}) {
      if (varies(table_, claim, seed, conditions + Columns{"quantity"})) conditions.push_back(seed);
    }
    Columns figures;
    for (const Row row : claim) {
      html += table_row(row, conditions, published_varies);
      figures = figures + figures_of_[row];
    }
    html += "</tbody>\n</table>\n" + each(claim, "note", "<p>", "</p>");
    for (const auto& path : figures) {
      html += fmt::format("<figure><img alt=\"Figure: {}\" {}></figure>\n",
                          text(first, "statement"), images_.at(path));
    }
    return html + each(claim, "command", "<pre><code>", "</code></pre>") + "</article>\n";
  }

  Table table_;
  std::vector<std::size_t> verdicts_;          // by row
  std::vector<Columns> figures_of_;            // by row
  std::map<std::string, std::string> images_;  // the attributes of each <img>, by path
};

}  // namespace

std::string report_page(const std::vector<std::string>& paths, const PlotOptions& options) {
  options.allow_only({"title", "where"}, "--report");
  Filter filter(options.where);
  Report report;
  for (const auto& path : paths.empty() ? std::vector<std::string>{"-"} : paths) {
    RecordReader reader({path});
    while (const auto record = reader.next()) {
      const Value row = flattened(record->fields);
      if (!filter.accepts(row)) continue;
      at_place(record->origin, [&] { report.add(row, std::filesystem::path(path).parent_path()); });
    }
  }
  filter.require_match();
  return report.page(options.title.empty() ? "Published claims, as measured" : options.title);
}

}  // namespace iclab::plot

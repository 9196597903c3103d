#include "plot/report/report.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "core/error.h"
#include "core/text.h"
#include "io/records/flat_row.h"
#include "io/records/reader.h"
#include "plot/conditions.h"
#include "plot/drawing/markup.h"
#include "plot/filter.h"
#include "plot/report/overview.h"
#include "plot/report/report_style.h"

namespace iclab::plot {
namespace {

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

std::string source_label(const Value& source) {
  return fmt::format("<p><b>{}:</b> ", source == "review"     ? "From the authors' review replies"
                                       : source == "recalled" ? "Recalled"
                                       : source == "ours"     ? "Background"
                                                              : "Published");
}

class Report {
 public:
  void add_paper(const Value& row) {
    for (const char* field : {"study", "title"}) {
      if (!row.has(field)) throw UsageError("a `study` row needs the field `{}`", field);
    }
    papers_[row.get("study").text()] = row;
  }

  void add(const Value& row, const std::filesystem::path& folder) {
    if (row.get("kind") != "check")
      throw UsageError("--report takes only `check` rows; choose them with --where kind=check");
    for (const char* field : {"study", "claim", "statement"}) {
      if (!row.has(field)) throw UsageError("--report needs the field `{}` in each row", field);
    }
    authors_.push_back(author_of(row));
    outcomes_.push_back(outcome_of(row));
    auto& paths = figures_of_.emplace_back();
    for (const auto& name : split(row.has("figure") ? row.get("figure").text() : "", ',')) {
      if (!trim(name).empty()) paths.push_back(load_figure(folder / trim(name)));
    }
    table_.add(row);
  }

  std::string page(const std::string& title) const {
    if (outcomes_.empty()) throw UsageError("--report needs `check` rows");
    std::string opening;
    std::string index;
    std::string body;
    std::vector<ListedClaim> all;
    for (const Rows& study : table_.group(table_.all_rows(), {"study"})) {
      const std::string name = text(study.front(), "study");
      body += fmt::format("<h2>{}</h2>\n", name);
      std::vector<ListedClaim> listed;
      for (const Rows& claim : claims_of(study))
        body += article(claim, listed.emplace_back(listing(claim)));
      index += fmt::format("<h3>{}</h3>\n{}", name, claim_index(listed));
      if (const auto paper = papers_.find(table_.at(study.front(), "study").text());
          paper != papers_.end())
        opening += paper_paragraph(paper->second, text(study.front(), "size"), listed);
      all.insert(all.end(), listed.begin(), listed.end());
    }
    return fmt::format(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>{0}</title>\n<style>{1}</style>\n</head>\n<body>\n<h1>{0}</h1>\n{2}"
        "<nav>\n<h2>All claims</h2>\n<p>The papers' own: {3}</p>\n{4}</nav>\n"
        "<main>\n{5}</main>\n</body>\n</html>\n",
        escaped(title), kReportStyle, opening, outcome_counts(all), index, body);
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

  // The paper's claims come first, and then each in the order of its first row.
  std::vector<Rows> claims_of(const Rows& study) const {
    std::vector<Rows> claims = table_.group(study, {"claim", "statement", "source", "headline"});
    std::ranges::sort(claims, {}, [&](const Rows& claim) {
      return std::pair(authors_[claim.front()], claim.front());
    });
    return claims;
  }

  ListedClaim listing(const Rows& claim) const {
    const Row first = claim.front();
    Outcome worst = Outcome::not_run;
    int judged = 0;
    int holding = 0;
    for (const Row row : claim) {
      worst = std::min(worst, outcomes_[row]);
      judged += outcomes_[row] != Outcome::measured;
      holding += outcomes_[row] == Outcome::holds || outcomes_[row] == Outcome::yes;
    }
    return {text(first, table_.code(first, "headline") != 0 ? "headline" : "statement"),
            fmt::format("claim-{}", first),
            authors_[first],
            worst,
            judged,
            holding};
  }

  // What a value was held against, as in "at most 0.65" or "0.97 ± 0.01, within 0.04".
  std::string target(Row row) const {
    const auto number = [&](const char* column) {
      return measurement_text(table_.at(row, column), {});
    };
    if (outcomes_[row] == Outcome::measured && table_.code(row, "source") != 0) return "";
    if (table_.code(row, "low") != 0) return number("low") + " to " + number("high");
    Names parts;
    if (table_.code(row, "expected") != 0) {
      parts.push_back("expected " +
                      measurement_text(table_.at(row, "expected"), table_.at(row, "expected_se")));
    }
    if (table_.code(row, "allowance") != 0) parts.push_back("within " + number("allowance"));
    if (table_.code(row, "bound") != 0) {
      const Value& side = table_.at(row, "side");
      parts.push_back((side.is_null() ? "bound" : side.text()) + ' ' + number("bound"));
    }
    return join(parts);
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
    std::string verdict = outcomes_[row] == Outcome::measured ? "" : badge(outcomes_[row]);
    if (outcomes_[row] == Outcome::not_tested)
      verdict += "<small>" + text(row, "reason") + "</small>";
    const Value& ours = table_.at(row, table_.code(row, "value") == 0 ? "error" : "value");
    return fmt::format(
        "<tr><td data-name=\"Quantity\">{}<small>{}</small></td>{}"
        "<td data-name=\"Ours\" class=\"{}\">{}</td><td data-name=\"Against\" "
        "class=\"number\">{}</td>"
        "<td data-name=\"Verdict\">{}</td></tr>\n",
        text(row, "quantity"), escaped(details),
        shows_published ? "<td data-name=\"Published\">" + text(row, "published") + "</td>" : "",
        ours.is_number() ? "number" : "", escaped(measurement_text(ours, table_.at(row, "se"))),
        escaped(target(row)), verdict);
  }

  std::string article(const Rows& claim, const ListedClaim& listed) const {
    const Row first = claim.front();
    std::string html =
        fmt::format("<article id=\"{}\">\n<h3>{}</h3>\n<p>{} <code class=\"name\">{}</code></p>\n",
                    listed.anchor, listed.headline, badge(listed.outcome), text(first, "claim"));
    const bool published_varies = varies(table_, claim, "published");
    if (!published_varies)
      html += each(claim, "published", source_label(table_.at(first, "source")), "</p>");
    if (table_.code(first, "headline") != 0)
      html += each(claim, "statement", "<p><b>Our test:</b> ", "</p>");
    html += each(claim, "changed", "<p><b>Changed after the first run:</b> ", "</p>");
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
      html += fmt::format("<figure><img alt=\"Figure: {}\" {}></figure>\n", listed.headline,
                          images_.at(path));
    }
    if (listed.outcome != Outcome::holds)
      html += each(claim, "full_run", "<p><b>Not run at full size:</b> ", "</p>");
    return html + each(claim, "command", "<pre><code>", "</code></pre>") + "</article>\n";
  }

  Table table_;
  std::map<std::string, Value> papers_;        // by study
  std::vector<Author> authors_;                // by row
  std::vector<Outcome> outcomes_;              // by row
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
      if (record->kind() == "study") {
        at_place(record->origin, [&] { report.add_paper(record->fields); });
        continue;
      }
      const Value row = flattened(record->fields);
      if (!filter.accepts(row)) continue;
      at_place(record->origin, [&] { report.add(row, std::filesystem::path(path).parent_path()); });
    }
  }
  if (!options.where.empty()) filter.require_match();
  return report.page(options.title.empty() ? "The papers' claims, as measured" : options.title);
}

}  // namespace iclab::plot

#include "plot/row_panel.h"

#include <algorithm>
#include <cmath>

#include "analysis/rows/mean_of_runs.h"
#include "core/error.h"
#include "core/text.h"
#include "plot/conditions.h"

namespace iclab::plot {
namespace {

constexpr std::size_t kMostScattered = 2000;
constexpr std::size_t kMostCategories = 200;
constexpr std::size_t kMostCells = std::size_t{1} << 24;

// The mean of a column over some rows. One row has its own standard error.
Point mean_point(const Table& table, const Rows& rows, const std::string& column, double x) {
  const std::string errors = column == "value" ? "se" : column + "_se";
  MeanOfRuns mean;
  for (const Row row : rows) {
    if (!table.at(row, column).is_number()) continue;
    mean.add(table.at(row, column).as_number(), table.at(row, errors),
             [&](const char* name) { return table.at(row, name); });
  }
  if (mean.standard_error() > 0) return {x, mean.mean(), mean.standard_error()};
  const Value& own = table.at(rows.front(), errors);
  return {x, mean.mean(), own.is_number() ? std::abs(own.as_number()) : 0};
}

// A place in a prompt is called by its token, where the rows have one.
std::string category_text(const Table& table, Row row, const std::string& column) {
  const bool is_effect = table.at(row, "kind") == "effect" && column == "position";
  const Value& token = table.at(row, is_effect ? "token" : column + "_token");
  if (token.is_null()) return value_text(table.at(row, column));
  return join(split(token.text(), '\n'), "\\n");
}

// The distinct values of some columns, as the places along an axis.
class Categories {
 public:
  Categories(const Table& table, const Rows& rows, const Columns& columns, bool is_described) {
    for (const Rows& group : table.group(rows, columns)) {
      for (const Row row : group) places_[row] = labels.size();
      labels.push_back(is_described ? describe(table, group.front(), columns)
                                    : category_text(table, group.front(), columns.front()));
    }
  }
  std::size_t place(Row row) const { return places_.at(row); }

  std::vector<std::string> labels;

 private:
  std::unordered_map<Row, std::size_t> places_;
};

void fill_heat_map(const Table& table, const Mapping& mapping, const Rows& rows, Panel& panel) {
  const Categories across(table, rows, {mapping.x}, false);
  const Categories down(table, rows, {mapping.y}, false);
  panel.columns = across.labels;
  panel.rows = down.labels;
  if (panel.rows.size() * panel.columns.size() > kMostCells) {
    throw UsageError("a heat map of {} by {} cells is too large; choose another --x or --y",
                     panel.rows.size(), panel.columns.size());
  }
  panel.cells.assign(panel.rows.size() * panel.columns.size(), NAN);
  if (mapping.rises) std::ranges::reverse(panel.rows);
  if (!mapping.outline.empty()) panel.outlined.resize(panel.cells.size());
  for (const Rows& cell : table.group(rows, {mapping.y, mapping.x})) {
    const std::size_t row = down.place(cell.front());
    const std::size_t place =
        (mapping.rises ? panel.rows.size() - 1 - row : row) * panel.columns.size() +
        across.place(cell.front());
    panel.cells[place] = mean_point(table, cell, mapping.color, 0).y;
    if (!mapping.outline.empty())
      panel.outlined[place] =
          std::ranges::any_of(cell, [&](Row r) { return table.at(r, mapping.outline) == true; });
  }
}

void fill_scatter(const Table& table, const Mapping& mapping, const Rows& rows, Panel& panel) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const Rows& group : table.group(rows, mapping.series)) {
    Series series{series_label(table, mapping, group.front())};
    const std::size_t count = std::min(group.size(), kMostScattered);
    for (std::size_t i = 0; i < count; ++i) {
      // The offset varies, or the sample could take the same position from every prompt.
      const std::size_t first = i * group.size() / count;
      const Row row = group[first + i % ((i + 1) * group.size() / count - first)];
      const double x = table.at(row, mapping.x).as_number();
      series.points.push_back({x, table.at(row, mapping.y).as_number()});
      low = std::min(low, x);
      high = std::max(high, x);
    }
    if (count < group.size()) warn(fmt::format("{} of {} points are drawn", count, group.size()));
    panel.series.push_back(std::move(series));
  }
  if (mapping.y != "prediction" && mapping.x != "prediction") return;
  panel.series.push_back(
      {.label = "exact", .points = {{low, low}, {high, high}}, .is_guide = true});
}

// An effect is a difference of two values, and so has no such bounds.
bool is_share(const Table& table, Row row) {
  const Value& metric = table.at(row, "metric");
  return table.at(row, "kind") != "effect" && (metric == "accuracy" || metric == "exact_match" ||
                                               metric == "probability" || metric == "f1");
}

// Adds the curve or the bars of one series, and its level if it has rows without an x.
void add_series(const Table& table, const Mapping& mapping, const Rows& rows,
                const std::string& column, const Categories* categories, Panel& panel) {
  const bool is_guide = column != mapping.y;
  const std::string label = series_label(table, mapping, rows.front());
  Series curve{.label = is_guide ? column : label, .is_guide = is_guide, .guided = label};
  curve.is_share =
      column == "value" && std::ranges::all_of(rows, [&](Row row) { return is_share(table, row); });
  Series level = curve;
  level.is_level = true;
  for (const Rows& group : table.group(rows, {mapping.x})) {
    const Value& x = table.at(group.front(), mapping.x);
    const bool is_level = x.is_null() && !mapping.x.empty();
    double place = 0;
    if (!is_level)
      place = categories ? static_cast<double>(categories->place(group.front())) : x.as_number();
    const Point point = mean_point(table, group, column, place);
    if (std::isfinite(point.y)) (is_level ? level : curve).points.push_back(point);
  }
  if (!curve.points.empty()) panel.series.push_back(std::move(curve));
  if (!level.points.empty()) panel.series.push_back(std::move(level));
}

void fill_chart(const Table& table, const Mapping& mapping, const Rows& rows, Panel& panel) {
  std::optional<Categories> categories;
  if (mapping.kind == Panel::Kind::bars) {
    Rows placed = rows;
    if (!mapping.x.empty())
      std::erase_if(placed, [&](Row row) { return table.code(row, mapping.x) == 0; });
    categories.emplace(table, placed, mapping.x.empty() ? mapping.series : Columns{mapping.x},
                       mapping.x.empty());
    panel.columns = categories->labels;
    if (panel.columns.empty()) panel.columns.emplace_back();
    if (panel.columns.size() > kMostCategories)
      throw UsageError("{} bars are too many; use --where or another --x", panel.columns.size());
  }
  for (const Rows& group : table.group(rows, mapping.series)) {
    for (const std::string& column :
         Columns{mapping.y} + (mapping.y == "value" ? Columns{"expected", "bound"} : Columns{})) {
      if (table.any_has(group, column))
        add_series(table, mapping, group, column, categories ? &*categories : nullptr, panel);
    }
  }
}

// `value` and its change are called by the metric or quantity, where the rows agree on one.
std::string value_label(const Table& table, const Rows& rows, const std::string& column) {
  for (const std::string name : {"metric", "quantity"}) {
    if (contains({"value", "delta"}, column) && table.code(rows.front(), name) != 0 &&
        !varies(table, rows, name)) {
      const std::string text = table.at(rows.front(), name).text();
      if (table.at(rows.front(), "kind") == "effect")  // a figure of one metric has it in its title
        return varies(table, table.all_rows(), name) ? "effect on " + text : "effect";
      return (column == "delta" ? "change in " : "") + (text == "excess" ? "excess risk" : text);
    }
  }
  return column == "importance" && table.any_has(rows, "head") ? "share of layer" : column;
}

}  // namespace

std::string series_label(const Table& table, const Mapping& mapping, Row row) {
  if (mapping.x.empty()) return "";  // the axis names the bars
  const std::string label = describe(table, row, mapping.series);
  return label.empty() && !mapping.series.empty() ? "no " + mapping.series.front() : label;
}

Panel row_panel(const Table& table, const Mapping& mapping, const Rows& rows) {
  Panel panel{.kind = mapping.kind,
              .x_label = mapping.x,
              .y_label = value_label(table, rows, mapping.y),
              .x_scale = mapping.x_scale,
              .y_scale = mapping.y_scale};
  if (mapping.kind == Panel::Kind::heat_map) {
    panel.color_label = value_label(table, rows, mapping.color);
    if (panel.color_label == panel.x_label) panel.color_label = mapping.color;
    fill_heat_map(table, mapping, rows, panel);
  } else if (mapping.kind == Panel::Kind::scatter) {
    fill_scatter(table, mapping, rows, panel);
  } else {
    fill_chart(table, mapping, rows, panel);
  }
  panel.family = fmt::format("{}/{}/{}/{}", panel.x_label, panel.y_label, panel.color_label,
                             describe(table, rows.front(), {"kind", "claim", "metric", "target"}));
  return panel;
}

}  // namespace iclab::plot

#include "plot/mapping.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/text.h"
#include "plot/conditions.h"
#include "plot/natural.h"

namespace iclab::plot {
namespace {

using Kind = Panel::Kind;

Columns listed_columns(const Table& table, const std::vector<std::string>& lists,
                       std::string_view option) {
  Columns columns;
  for (const auto& list : lists) columns = columns + split(list, ',');
  for (const auto& column : columns) table.require(column, option);
  return columns;
}

Kind chosen_kind(const Mapping& natural, const PlotOptions& options) {
  if (options.kind == FigureKind::heat_map || !options.color.empty()) {
    if (options.kind.value_or(FigureKind::heat_map) != FigureKind::heat_map)
      throw UsageError("--color applies only to --kind heat-map");
    return Kind::heat_map;
  }
  if (options.kind == FigureKind::points) return Kind::scatter;
  if (options.kind) return options.kind == FigureKind::bars ? Kind::bars : Kind::curves;
  const bool changes_map = !options.y.empty() || !options.x.empty() || !options.series.empty();
  if (natural.kind == Kind::heat_map && changes_map) {
    const Columns axes{natural.x, natural.y};
    return contains(axes, options.x) && contains(axes, options.y) ? Kind::heat_map : Kind::curves;
  }
  if (natural.kind == Kind::scatter && !contains({"", "y", "y_clean", "prediction"}, options.x))
    return Kind::curves;
  return natural.kind;
}

void choose_axes(const Table& table, const PlotOptions& options, Mapping& mapping) {
  const Kind kind = chosen_kind(mapping, options);
  if (kind == Kind::heat_map && mapping.kind != kind) mapping.color = std::exchange(mapping.y, "");
  if (kind != Kind::heat_map && mapping.kind == Kind::heat_map) mapping.y = mapping.color;
  mapping.kind = kind;
  if (!options.x.empty() && options.x != mapping.x) {
    mapping.x = options.x;
    mapping.x_scale = Scale::automatic;
  }
  if (!options.y.empty()) mapping.y = options.y;
  if (!options.color.empty()) mapping.color = options.color;

  if (kind == Kind::heat_map && (mapping.x.empty() || mapping.y.empty()))
    throw UsageError("a heat map of these rows needs --x and --y");
  if (kind != Kind::heat_map && (options.y_up || !options.outline.empty()))
    throw UsageError("--y-up and --outline apply only to heat maps");
  mapping.rises = mapping.rises || options.y_up;
  mapping.outline = options.outline;
  if (kind == Kind::heat_map && !options.series.empty())
    throw UsageError("--series does not apply to heat maps; use --panel");
  if (kind == Kind::heat_map || kind == Kind::bars || table.is_numeric(mapping.rows, mapping.x))
    return;
  if (options.kind || kind == Kind::scatter)
    throw UsageError("these rows need a column of numbers for --x");
  mapping.kind = Kind::bars;
}

// Keeps the rows that can be drawn, and `excess` rather than `mse`, which only adds the noise.
void choose_rows(const Table& table, bool keeps_metrics, Mapping& mapping) {
  Rows& rows = mapping.rows;
  std::set<Table::Code> tasks_with_excess;
  for (const Row row : rows) {
    if (!keeps_metrics && table.at(row, "metric") == "excess")
      tasks_with_excess.insert(table.code(row, "task.name"));
  }
  std::erase_if(rows, [&](Row row) {
    return table.at(row, "metric") == "mse" &&
           tasks_with_excess.contains(table.code(row, "task.name"));
  });
  const bool is_map = mapping.kind == Kind::heat_map;
  std::erase_if(rows, [&](Row row) {
    if (is_map) return table.code(row, mapping.x) == 0 || table.code(row, mapping.y) == 0;
    return table.code(row, mapping.y) == 0 ||
           (mapping.kind == Kind::scatter && table.code(row, mapping.x) == 0);
  });
  if (!table.any_has(rows, mapping.value())) rows.clear();
  if (!rows.empty() && !table.is_numeric(rows, mapping.value()))
    throw UsageError("column {} holds more than numbers; choose another with {}",
                     excerpt(mapping.value()), is_map ? "--color" : "--y");
}

// Gives every condition that still differs within a point a series or a panel.
void separate_conditions(const Table& table, const Columns& series, const Columns& panels,
                         Mapping& mapping) {
  const bool is_map = mapping.kind == Kind::heat_map;
  const Columns axes = Columns{} + Columns{mapping.x, is_map ? mapping.y : ""};
  const auto is_taken = [&](const std::string& name) {
    return contains(axes + series + panels, name);
  };
  const auto is_idle = [&](const std::string& name) {
    return is_taken(name) || !table.any_has(mapping.rows, name);
  };
  mapping.panels = Columns{"kind", "claim", "quantity", "metric"} + mapping.panels;
  if (!contains(mapping.panels, "method")) mapping.series = Columns{"method"} + mapping.series;
  if (is_map) mapping.panels = std::exchange(mapping.series, {}) + mapping.panels;
  std::erase_if(mapping.series, is_idle);
  std::erase_if(mapping.panels, is_idle);
  mapping.series = mapping.series + series;
  mapping.panels = mapping.panels + panels;

  Columns ignored{mapping.value(), mapping.outline};
  if (mapping.kind == Kind::scatter)
    ignored = ignored + Columns{"position", "examples", "output", mapping.x};
  const Columns chosen =
      (mapping.kind == Kind::scatter ? Columns{} : axes) + mapping.series + mapping.panels;
  Columns outer;
  for (const auto& column : missing_conditions(table, mapping.rows, chosen, ignored)) {
    // Methods are compared on one task, with one number of examples.
    const bool is_setting = column.starts_with("task.") ||
                            (column == "examples" && table.any_has(mapping.rows, "method"));
    (is_map || is_setting ? outer : mapping.series).push_back(column);
  }
  mapping.panels = outer + mapping.panels;
}

}  // namespace

std::vector<Mapping> choose_mappings(const Table& table, const PlotOptions& options) {
  if (!options.x.empty()) table.require(options.x, "--x");
  if (!options.y.empty()) table.require(options.y, "--y");
  if (!options.color.empty()) table.require(options.color, "--color");
  if (!options.outline.empty()) table.require(options.outline, "--outline");
  const Columns series = listed_columns(table, options.series, "--series");
  const Columns panels = listed_columns(table, options.panel, "--panel");
  const bool keeps_metrics = contains(series + panels + Columns{options.x, options.y}, "metric") ||
                             std::ranges::any_of(options.where, [](const auto& text) {
                               return text.starts_with("metric=");
                             });
  // With an --x of the user's, probes do not give their layers to the panels.
  const Columns taken = series + panels + Columns{options.y, options.x.empty() ? "" : "position"};
  std::vector<Mapping> mappings;
  std::size_t unused = 0;
  for (const Rows& rows : sorts_of_rows(table, options)) {
    Mapping mapping = natural_mapping(table, rows, taken);
    choose_axes(table, options, mapping);
    choose_rows(table, keeps_metrics, mapping);
    if (mapping.rows.empty() || (!mapping.x.empty() && !table.any_has(mapping.rows, mapping.x))) {
      table.require(mapping.value(), mapping.kind == Kind::heat_map ? "--color" : "--y");
      unused += rows.size();
      continue;
    }
    separate_conditions(table, series, panels, mapping);
    mappings.push_back(std::move(mapping));
  }
  if (mappings.empty())
    throw UsageError("no row has the columns for both axes; choose them with --x and --y from {}",
                     join(table.columns()));
  if (unused > 0) warn(fmt::format("{} rows lack the columns to draw and are left out", unused));
  return mappings;
}

}  // namespace iclab::plot

#include "plot/row_figure.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/tuning/baseline_settings.h"
#include "core/error.h"
#include "plot/conditions.h"
#include "plot/row_panel.h"

namespace iclab::plot {
namespace {

constexpr std::size_t kMostSeries = 210;     // then the styles repeat
constexpr std::size_t kReadableSeries = 12;  // in one panel

// The rows of each panel. A row that lacks a panel's column, as a baseline lacks model.layers,
// joins every panel that it does not contradict.
std::vector<Rows> rows_by_panel(const Table& table, const Mapping& mapping) {
  std::vector<Rows> groups = table.group(mapping.rows, mapping.panels);
  if (mapping.kind == Panel::Kind::heat_map || groups.size() > 20 * kMaxPanels) return groups;
  const auto joins = [&](const Rows& guest, const Rows& host) {
    return &guest != &host && std::ranges::all_of(mapping.panels, [&](const std::string& column) {
      const Table::Code code = table.code(guest.front(), column);
      return code == table.code(host.front(), column) ||
             (code == 0 && table.at(guest.front(), "method") != table.at(host.front(), "method"));
    });
  };
  std::vector<Rows> panels;
  for (const Rows& group : groups) {
    if (std::ranges::any_of(groups, [&](const Rows& host) { return joins(group, host); })) continue;
    Rows& rows = panels.emplace_back(group);
    for (const Rows& guest : groups) {
      if (joins(guest, group)) rows.insert(rows.end(), guest.begin(), guest.end());
    }
  }
  return panels;
}

// The panel's columns, without those that an axis label or every other panel shows too.
Columns title_columns(const Table& table, const Mapping& mapping) {
  Columns columns = mapping.panels;
  std::erase_if(columns, [&](const std::string& column) {
    if (column == "kind" ||
        (mapping.value() == "value" && contains({"metric", "quantity"}, column)))
      return true;
    return contains({"method", "metric"}, column) && mapping.kind == Panel::Kind::heat_map &&
           !varies(table, mapping.rows, column);
  });
  return columns;
}

// Panels such as layer by head stand in a grid with the last column across, if that fills it.
std::optional<std::size_t> grid_width(const Table& table, const Mapping& mapping,
                                      std::size_t count) {
  for (auto column = mapping.panels.rbegin(); column != mapping.panels.rend(); ++column) {
    const std::size_t width = table.group(mapping.rows, {*column}).size();
    if (width == 1) continue;
    if (width < count && width <= 12 && count % width == 0 && count / width <= 3 * width)
      return width;
    break;
  }
  return std::nullopt;
}

// What these rows put where, whatever their value of `column`.
std::set<std::vector<Table::Code>> marks_of(const Table& table, const Mapping& mapping,
                                            const Rows& rows, const std::string& column) {
  Columns columns = mapping.panels + mapping.series + Columns{mapping.x, mapping.y};
  std::erase(columns, column);
  std::set<std::vector<Table::Code>> marks;
  for (const Row row : rows) {
    std::vector<Table::Code> mark;
    for (const auto& name : columns) mark.push_back(table.code(row, name));
    marks.insert(std::move(mark));
  }
  return marks;
}

// A baseline that was scored beside each model of a sweep has the sweep's axes as fields. Where one
// makes no difference to it, it keeps a single series, which does not name that axis.
void merge_repeated_baselines(Table& table, Mapping& mapping) {
  if (!contains(mapping.series, "method")) return;
  std::set<Row> repeated;
  for (Rows rows : table.group(mapping.rows, {"method"})) {
    const Value& method = table.at(rows.front(), "method");
    if (method.is_null() || method == "model" || table.at(rows.front(), "kind") == "check")
      continue;
    for (const auto& column : mapping.series) {
      if (is_setting_of(method.text(), column)) continue;
      const std::vector<Rows> copies = table.group(rows, {column});
      const auto marks = marks_of(table, mapping, copies.front(), column);
      if (copies.size() == 1 || std::ranges::any_of(copies, [&](const Rows& copy) {
            return marks_of(table, mapping, copy, column) != marks;
          }))
        continue;
      for (const Rows& copy : std::span(copies).subspan(1))
        repeated.insert(copy.begin(), copy.end());
      rows = copies.front();
      for (const Row row : rows) table.clear(row, column);
    }
  }
  std::erase_if(mapping.rows, [&](Row row) { return repeated.contains(row); });
}

// A setting that tells some series apart must not cut up the curve of a baseline that tunes it.
void forget_tuned_settings(Table& table, const Mapping& mapping) {
  for (const auto& column : mapping.series) {
    for (const Row row : mapping.rows) {
      if (column != mapping.y && is_tuned(table, row, column)) table.clear(row, column);
    }
  }
}

// Too many curves are spread over panels, by the columns with the fewest values. One column is left
// to tell the curves apart.
void spread_over_panels(const Table& table, Mapping& mapping) {
  constexpr std::size_t kMostSpread = 12;
  const auto values = [&](const std::string& column) {
    Rows having = mapping.rows;
    std::erase_if(having, [&](Row row) { return table.code(row, column) == 0; });
    return table.group(having, {column}).size();
  };
  while (table.group(mapping.rows, mapping.series).size() > kReadableSeries) {
    Columns movable = mapping.series;
    std::erase_if(movable, [&](const auto& name) { return name == "method" || values(name) < 2; });
    if (movable.size() < 2) return;
    const std::string column = *std::ranges::min_element(movable, {}, values);
    Mapping spread = mapping;
    std::erase(spread.series, column);
    spread.panels.push_back(column);
    if (rows_by_panel(table, spread).size() > kMostSpread) return;
    mapping = std::move(spread);
  }
}

// Where one number tells too many curves apart, their colours follow it. Gives each label's shade.
std::map<std::string, double> shades_of(const Table& table, const Mapping& mapping) {
  const std::vector<Rows> groups = table.group(mapping.rows, mapping.series);
  for (const std::string& column : mapping.series) {
    Rows firsts;
    for (const Rows& rows : groups) {
      if (table.at(rows.front(), column).is_number()) firsts.push_back(rows.front());
    }
    const std::vector<Rows> ordered = table.group(firsts, {column});
    if (ordered.size() <= kReadableSeries || ordered.size() < firsts.size()) continue;
    std::map<std::string, double> shades;
    for (std::size_t i = 0; i < ordered.size(); ++i) {
      shades[series_label(table, mapping, ordered[i].front())] =
          static_cast<double>(i) / static_cast<double>(ordered.size() - 1);
    }
    return shades;
  }
  return {};
}

// The first curves without a shade, such as baselines, get the colours that viridis lacks.
void shade_curves(const std::map<std::string, double>& shades, Columns others, Panel& panel) {
  constexpr std::size_t kOutsideViridis[] = {1, 6, 3, 4};
  if (shades.empty() || panel.kind != Panel::Kind::curves) return;
  std::erase_if(others, [&](const std::string& label) { return shades.contains(label); });
  for (Series& series : panel.series) {
    const std::string& label = series.is_guide ? series.guided : series.label;
    if (shades.contains(label)) series.shade = shades.at(label);
    const std::size_t place = std::ranges::find(others, label) - others.begin();
    if (place < std::min(others.size(), std::size(kOutsideViridis)))
      series.style = kOutsideViridis[place];
  }
}

// Each `reserved` label keeps its place, and with it its style. The others take the free places.
Columns with_reserved_places(const Columns& labels, Columns reserved) {
  for (const auto& label : labels) {
    if (contains(reserved, label)) continue;
    const auto free = std::ranges::find_if(
        reserved, [&](const std::string& other) { return !contains(labels, other); });
    (free == reserved.end() ? reserved.emplace_back() : *free) = label;
  }
  return reserved;
}

}  // namespace

Figure row_figure(Table table, const PlotOptions& options) {
  Figure figure{options.title};
  std::vector<Mapping> mappings = choose_mappings(table, options);
  for (Mapping& mapping : mappings) {
    if (options.series.empty()) forget_tuned_settings(table, mapping);
    merge_repeated_baselines(table, mapping);
    if (mapping.kind == Panel::Kind::curves && options.series.empty() && options.panel.empty() &&
        options.legend.empty())
      spread_over_panels(table, mapping);
  }
  if (figure.title.empty() && options.color.empty() && mappings.size() == 1 &&
      mappings.front().color == "delta")
    figure.title = "The effect of masking each head";
  const Row first = mappings.front().rows.front();
  if (figure.title.empty() && table.at(first, "kind") == "effect" &&
      table.code(first, "metric") != 0 && !varies(table, table.all_rows(), "metric"))
    figure.title = "Effects on " + table.at(first, "metric").text();
  std::size_t count = 0;
  for (const Mapping& mapping : mappings) {
    const std::vector<Rows> series = table.group(mapping.rows, mapping.series);
    if (series.size() > kMostSeries)
      throw UsageError(
          "{} series are too many; narrow the rows with --where, or choose another --x",
          series.size());
    for (const Rows& rows : series)
      figure.legend = figure.legend + Columns{series_label(table, mapping, rows.front())};

    const auto shades = shades_of(table, mapping);
    const Columns titled = title_columns(table, mapping);
    for (const Rows& rows : rows_by_panel(table, mapping)) {
      if (++count > kMaxPanels) continue;
      Panel& panel = figure.panels.emplace_back(row_panel(table, mapping, rows));
      panel.title = describe(table, rows.front(), titled);
      if (panel.title.empty() && mappings.size() > 1) panel.title = panel.color_label;
      if (options.legend.empty()) shade_curves(shades, figure.legend, panel);
      options.apply_to(panel);
    }
  }
  figure.legend = with_reserved_places(figure.legend, options.legend);
  if (mappings.size() == 1) figure.panels_across = grid_width(table, mappings.front(), count);
  if (count > kMaxPanels)
    warn(fmt::format("only the first {} of {} panels are drawn; choose with --where", kMaxPanels,
                     count));
  return figure;
}

}  // namespace iclab::plot

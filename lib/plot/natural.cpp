#include "plot/natural.h"

#include <algorithm>

#include "plot/conditions.h"

namespace iclab::plot {
namespace {

// The first numeric condition that varies for one method; empty if there is none.
std::string swept_column(const Table& table, const Rows& rows, const Columns& favourites,
                         const Columns& taken) {
  const Columns conditions = varying_conditions(table, rows);
  for (const auto& column : favourites + conditions) {
    if (contains(conditions, column) && !contains(taken, column) &&
        table.is_numeric(rows, column) &&
        varies(table, rows, column, {"method", "metric", "quantity", "intervention"}))
      return column;
  }
  return "";
}

Mapping map_of(const Rows& rows, std::string x, std::string y, std::string color,
               Columns panels = {}) {
  return {.rows = rows,
          .kind = Panel::Kind::heat_map,
          .x = std::move(x),
          .y = std::move(y),
          .color = std::move(color),
          .panels = std::move(panels)};
}

// A model that predicts at every position would otherwise get a map for each.
Rows with_most_examples(const Table& table, Rows rows) {
  if (!table.any_has(rows, "examples") || !table.is_numeric(rows, "examples")) return rows;
  const auto examples = [&](Row row) {
    return table.at(row, "examples").is_number() ? table.at(row, "examples").as_number() : 0;
  };
  const double most = examples(*std::ranges::max_element(rows, {}, examples));
  std::erase_if(rows, [&](Row row) { return examples(row) != most; });
  return rows;
}

Mapping attention_mapping(const Table& table, const Rows& rows) {
  if (table.any_has(rows, "query")) return map_of(rows, "key", "query", "value", {"layer", "head"});
  if (table.any_has(rows, "row"))
    return map_of(rows, "column", "row", "value", {"weight", "layer", "head"});
  if (varies(table, rows, "receiver")) return map_of(rows, "receiver", "sender", "value");
  if (table.any_has(rows, "coordinate"))
    return map_of(rows, "coordinate", "head", "value", {"layer"});
  if (table.any_has(rows, "head") && !table.any_has(rows, "index"))
    return map_of(rows, "head", "layer", "value");
  return {.rows = rows,
          .x = "index",
          .y = "value",
          .series = {"weight"},
          .y_scale = Scale::preferred_log};
}

// Over training, a curve for each part says more than a map for each step.
Mapping effect_mapping(const Table& table, const Rows& rows) {
  constexpr std::size_t kMostCurves = 12;
  const Columns parts{"component", "layer", "head", "position", "sender", "receiver"};
  if (varies(table, rows, "step") && table.group(rows, parts).size() <= kMostCurves)
    return {.rows = rows, .x = "step", .y = "value", .y_scale = Scale::linear};
  if (!table.any_has(rows, "component")) return map_of(rows, "receiver", "sender", "value");
  if (table.any_has(rows, "head")) return map_of(rows, "head", "layer", "value", {"component"});
  if (varies(table, rows, "position") && table.any_has(rows, "layer"))
    return map_of(rows, "position", "layer", "value", {"component"});
  return {.rows = rows,
          .x = table.any_has(rows, "layer")      ? "layer"
               : varies(table, rows, "position") ? "position"
                                                 : "component",
          .y = "value",
          .series = {"component"},
          .x_scale = Scale::linear,
          .y_scale = Scale::linear};
}

Mapping probe_mapping(const Table& table, const Rows& rows, const Columns& taken) {
  if (table.any_has(rows, "a2")) {
    Mapping simplex = map_of(rows, "a1", "a2", "value", {"mixture", "token"});
    simplex.rises = true;
    return simplex;
  }
  if (table.any_has(rows, "a1"))
    return {.rows = rows, .x = "a1", .y = "value", .series = {"mixture", "token"}};
  const bool by_layer = table.any_has(rows, "layer");
  if (by_layer && !contains(taken, "position") && varies(table, rows, "position")) {
    return {.rows = rows,
            .x = "position",
            .y = "value",
            .series = {"method"},
            .panels = {"target", "tokens", "layer"}};
  }
  const Scale scale = by_layer ? Scale::automatic : Scale::preferred_log;
  return {.rows = rows,
          .x = by_layer ? "layer" : "steps",
          .y = "value",
          .series = {"method"},
          .panels = {"target", "tokens"},
          .x_scale = scale,
          .y_scale = scale};
}

// 0 for a head; 2 for the embedding at a position, which has no layer; 1 for the rest.
int sort_of_effect(const Table& table, Row row) {
  const auto has = [&](const char* column) { return table.code(row, column) != 0; };
  if (has("head")) return 0;
  return !has("layer") && has("component") && has("position") ? 2 : 1;
}

// 0 by layer, 1 along a line, and 2 over a simplex.
int sort_of_probe(const Table& table, Row row) {
  if (table.code(row, "layer") != 0) return 0;
  return table.code(row, "a2") == 0 ? 1 : 2;
}

std::vector<Rows> sorts_of_kind(const Table& table, const Rows& rows) {
  const Value& kind = table.at(rows.front(), "kind");
  if (kind == "check" || kind == "attention") return table.group(rows, {"claim", "quantity"});
  if (kind != "effect" && kind != "probe") return {rows};
  const auto sort_of = kind == "effect" ? sort_of_effect : sort_of_probe;
  std::vector<Rows> sorts(3);
  for (const Row row : rows) sorts[sort_of(table, row)].push_back(row);
  return sorts;
}

}  // namespace

std::vector<Rows> sorts_of_rows(const Table& table, const PlotOptions& options) {
  if (!options.x.empty() || !options.series.empty()) return table.group(table.all_rows(), {"kind"});
  std::vector<Rows> sorts;
  for (const Rows& rows : table.group(table.all_rows(), {"kind"})) {
    for (Rows& part : sorts_of_kind(table, rows)) {
      if (!part.empty()) sorts.push_back(std::move(part));
    }
  }
  return sorts;
}

Mapping natural_mapping(const Table& table, const Rows& rows, const Columns& taken) {
  const Value& kind = table.at(rows.front(), "kind");
  if (kind == "train") return {.rows = rows, .x = "step", .y = "loss", .x_scale = Scale::linear};
  if (kind == "attention") return attention_mapping(table, rows);
  if (kind == "effect") return effect_mapping(table, rows);
  if (kind == "confusion") return map_of(rows, "prediction", "y", "value");
  if (kind == "probe") return probe_mapping(table, rows, taken);
  if (kind == "prediction")
    return {.rows = rows,
            .kind = Panel::Kind::scatter,
            .x = "y",
            .y = "prediction",
            .panels = {"method"}};
  // `importance` is a share within one layer, so one colour bar could not compare the layers.
  if (kind == "risk" && table.any_has(rows, "head") && table.any_has(rows, "delta"))
    return map_of(with_most_examples(table, rows), "head", "layer", "delta");
  const Columns favourites = kind == "risk" ? Columns{"examples", "step", "steps"} : Columns{};
  return {.rows = rows, .x = swept_column(table, rows, favourites, taken), .y = "value"};
}

}  // namespace iclab::plot

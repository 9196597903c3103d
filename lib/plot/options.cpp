#include "plot/options.h"

#include <algorithm>

#include "core/error.h"
#include "plot/smoothing.h"

namespace iclab::plot {
namespace {

// A flag that is on, off or unset.
Option optional_flag(std::string name, std::optional<bool>& field, std::string help) {
  auto set = [&field](const Value& value) { Options().add("", field.emplace(), "").set(value); };
  return {
      std::move(name),    std::move(help), "",
      Option::Form::flag, std::move(set),  [&field] { return field ? Value(*field) : Value(); }};
}

constexpr Range kSides{50, 20000};

void check_limits(const Limits& limits, Scale scale, std::string_view axis) {
  if (limits.low && limits.high && *limits.low >= *limits.high)
    throw UsageError("--{0}-min must be below --{0}-max", axis);
  if (scale == Scale::log && (limits.low.value_or(1) <= 0 || limits.high.value_or(1) <= 0))
    throw UsageError("with --log-{0}, --{0}-min and --{0}-max must be above 0", axis);
}

}  // namespace

std::vector<std::string> names_of(FigureKind) { return {"curves", "bars", "heat-map", "points"}; }

void PlotOptions::declare(Options& options) {
  options.add("x", x, "the column along the x axis, such as model.heads").shown_as("COLUMN");
  options.add("y", y, "the column along the y axis").shown_as("COLUMN");
  options.add("color", color, "the column that colours a heat map of --x and --y")
      .shown_as("COLUMN");
  options.add("series", series, "a curve or bar for each value of these columns")
      .shown_as("COLUMN,..");
  options.add("panel", panel, "a panel for each value of these columns").shown_as("COLUMN,..");
  options
      .add("legend", legend,
           "keep the next colour for the series of this name, in every figure; may be repeated")
      .shown_as("LABEL");
  options.add("where", where, "draw only these rows; values of one key are alternatives")
      .shown_as("KEY=VALUE");
  options.add("kind", kind, "the kind of figure; unset, the natural one");
  options.add(optional_flag("log-x", log_x,
                            "a log axis, or with =false a linear one; unset, by the range"));
  options.add(optional_flag("log-y", log_y, "the same for y"));
  options.add("x-min", x_limits.low, {}, "where the x axis starts; unset, by the data");
  options.add("x-max", x_limits.high, {}, "where it ends");
  options.add("y-min", y_limits.low, {},
              "where the y axis starts; points beyond are marked at the edge");
  options.add("y-max", y_limits.high, {}, "where it ends");
  options.add("color-min", color_limits.low, {},
              "where the colours of a heat map start; cells beyond take the last colour");
  options.add("color-max", color_limits.high, {}, "where they end");
  options.add("width", layout.width, kSides,
              "of the figure in pixels, 96 to the inch; unset, by its content");
  options.add("height", layout.height, kSides, "the same for its height");
  options.add("font-size", layout.font_size, {4, 100}, "of the labels in pixels; unset, 13");
  options.add("legend-at", layout.legend_at,
              "outside the panels, or in a corner of the first; unset, below");
  options.add("smooth", smooth, {0, 1000},
              "average each point of a curve with this many on each side");
  options
      .add("outline", outline,
           "draw a border around the cells of a heat map where this column is true")
      .shown_as("COLUMN");
  options.add("y-up", y_up, "put the first row of a heat map at the bottom");
  options.add("title", title, "the title of the figure or of the report").shown_as("TEXT");
  options.add("x-label", x_label, "instead of the column's name").shown_as("TEXT");
  options.add("y-label", y_label, "instead of the column's name").shown_as("TEXT");
  options.add("tensor", tensor, "draw only the tensors with this name, which may hold *")
      .shown_as("NAME");
  options.add("from-csv", from_csv, "read rows from CSV, as for files that end in .csv");
  options.add("report", report, "write one HTML page from `check` rows and their figures");
}

void PlotOptions::allow_only(const std::vector<std::string>& names, std::string_view what) const {
  const Value given = values_of(*this);
  for (const auto& [name, value] : given.as_object()) {
    if (name != "report" && (name != "y-up" || y_up) && (name != "from-csv" || from_csv) &&
        std::ranges::find(names, name) == names.end())
      throw UsageError("--{} does not apply to {}", name, what);
  }
}

void PlotOptions::apply_to(Panel& target) const {
  if (!x_label.empty()) target.x_label = x_label;
  if (!y_label.empty()) target.y_label = y_label;
  if (log_x) target.x_scale = *log_x ? Scale::log : Scale::linear;
  if (log_y) target.y_scale = *log_y ? Scale::log : Scale::linear;
  if (target.x_scale == Scale::log && !target.columns.empty())
    throw UsageError("--log-x does not apply to bars or heat maps");
  if (target.y_scale == Scale::log && !target.rows.empty())
    throw UsageError("--log-y does not apply to heat maps");
  if (x_limits.is_set() && !target.columns.empty())
    throw UsageError("--x-min and --x-max do not apply to bars or heat maps; choose with --where");
  if (y_limits.is_set() && !target.rows.empty())
    throw UsageError("--y-min and --y-max do not apply to heat maps; choose with --where");
  if (color_limits.is_set() && target.kind != Panel::Kind::heat_map)
    throw UsageError("--color-min and --color-max apply only to heat maps");
  check_limits(x_limits, target.x_scale, "x");
  check_limits(y_limits, target.y_scale, "y");
  check_limits(color_limits, Scale::linear, "color");
  target.x_limits = x_limits;
  target.y_limits = y_limits;
  target.color_limits = color_limits;
  if (smooth) smooth_curves(target, *smooth);
}

}  // namespace iclab::plot

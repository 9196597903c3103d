#include "plot/conditions.h"

#include <algorithm>
#include <cmath>

#include "analysis/tuning/baseline_settings.h"
#include "core/text.h"
#include "plot/drawing/markup.h"

namespace iclab::plot {
namespace {

bool is_condition(const std::string& column, const Value& kind) {
  static const Columns seeds = {"seed", "model.seed", "task.seed"};
  static const Columns measured = split(
      "value se delta delta_se importance expected bound ratio verdict error prompts runs tuned "
      "tuned_settings "
      "best_steps diverged median coefficient explained cosine min max count failed "
      "model.parameters "
      "statement published figure command note headline source scale reason changed full_run "
      "side low high allowance expected_se shared_se",
      ' ');
  if (contains(seeds, column) || contains(measured, column)) return false;
  if (kind == "train") {
    return !contains({"loss", "lr", "grad_norm", "loops"}, column) &&
           !column.starts_with("validation_");
  }
  if (kind == "attention") return !column.ends_with("_token");
  if (kind == "effect")
    return !contains({"share", "share_se", "exact", "exact_se", "clean", "corrupt", "token"},
                     column);
  return kind != "prediction" ||
         !contains({"prediction", "mean", "y", "y_clean", "prompt", "text", "y_text", "logit",
                    "probability", "y_probability", "logit_diff", "centred_logit"},
                   column);
}

// A baseline's tuned setting is a result, which changes with the seed.
Table::Code condition_code(const Table& table, Row row, const std::string& column) {
  return is_tuned(table, row, column) ? 0 : table.code(row, column);
}

bool splits_any(const Table& table, const std::vector<Rows>& groups, const std::string& column) {
  return std::ranges::any_of(groups, [&](const Rows& group) {
    const Table::Code first = condition_code(table, group.front(), column);
    return std::ranges::any_of(
        group, [&](Row row) { return condition_code(table, row, column) != first; });
  });
}

// In a table of the user's own, fractions that hardly repeat are taken for measurements.
bool looks_measured(const Table& table, const Rows& rows, const std::string& column) {
  if (table.any_has(rows, "kind") || !table.is_numeric(rows, column)) return false;
  const auto is_fraction = [&](Row row) {
    const Value& value = table.at(row, column);
    return value.is_number() && value.as_number() != std::trunc(value.as_number());
  };
  return std::ranges::any_of(rows, is_fraction) &&
         2 * table.group(rows, {column}).size() > rows.size();
}

// Of columns that go together, the one with the lowest rank names the series.
int rank_of(const std::string& column) {
  if (contains({"method", "metric", "claim", "quantity"}, column)) return 0;
  if (contains({"model.arch", "model.layers", "model.heads", "task.name"}, column)) return 2;
  if (column == "model.name" || column == "step") return 4;
  return column.starts_with("model.") || column.starts_with("task.") ? 3 : 1;
}

}  // namespace

// Where a row does not say which were tuned, `steps` are mostly given, to draw a curve over them.
bool is_tuned(const Table& table, Row row, const std::string& column) {
  if (!is_tunable_setting(column)) return false;
  const Value& named = table.at(row, "tuned_settings");
  return (column != "steps" || !named.is_null()) &&
         was_tuned(column, table.at(row, "tuned"), named);
}

bool contains(const Columns& columns, const std::string& name) {
  return std::ranges::find(columns, name) != columns.end();
}

Columns operator+(Columns first, const Columns& second) {
  for (const auto& name : second) {
    if (!name.empty() && !contains(first, name)) first.push_back(name);
  }
  return first;
}

Columns varying_conditions(const Table& table, const Rows& rows) {
  const std::vector<Rows> whole{rows};
  Columns columns;
  for (int rank = 0; rank <= 4; ++rank) {
    for (const auto& column : table.columns()) {
      if (rank_of(column) == rank && is_condition(column, table.at(rows.front(), "kind")) &&
          splits_any(table, whole, column))
        columns.push_back(column);
    }
  }
  return columns;
}

bool varies(const Table& table, const Rows& rows, const std::string& column,
            const Columns& within) {
  Rows having = rows;
  std::erase_if(having, [&](Row row) { return condition_code(table, row, column) == 0; });
  return splits_any(table, table.group(having, within), column);
}

Columns missing_conditions(const Table& table, const Rows& rows, const Columns& chosen,
                           const Columns& ignored) {
  Columns candidates = varying_conditions(table, rows);
  std::erase_if(candidates, [&](const auto& name) { return contains(chosen + ignored, name); });
  // Measurements tell rows apart only where no condition or seed does.
  const auto measured = std::stable_partition(
      candidates.begin(), candidates.end(),
      [&](const std::string& name) { return !looks_measured(table, rows, name); });
  const Columns last_resorts(measured, candidates.end());
  Columns added;
  std::vector<Rows> groups = table.group(rows, chosen);
  for (const auto& column : candidates) {
    if (!splits_any(table, groups, column)) continue;
    if (contains(last_resorts, column) &&
        !splits_any(table, table.group(rows, chosen + added + Columns{"seed"}), column))
      continue;
    added.push_back(column);
    groups = table.group(rows, chosen + added);
  }
  // A later column may have made an earlier one needless.
  for (const auto& column : Columns(added)) {
    Columns others = added;
    std::erase(others, column);
    if (!splits_any(table, table.group(rows, chosen + others), column)) added = others;
  }
  return added;
}

std::string value_text(const Value& value) {
  if (value.is_null()) return "none";
  return value.is_number() && !value.is_integer() ? number_text(value.as_number(), 6)
                                                  : value.text();
}

std::string describe(const Table& table, Row row, const Columns& columns) {
  static const Columns plain = split(
      "kind method metric claim quantity intervention weight hook component panel model.name "
      "model.arch "
      "task.name",
      ' ');
  std::vector<std::string> parts;
  for (const auto& column : columns) {
    const Value& value = table.at(row, column);
    if (value.is_null()) continue;
    std::string name = column.substr(column.find('.') + 1);
    if (name != column && contains(columns, name)) name = column;
    const bool is_plain = value.is_string() && contains(plain, column);
    parts.push_back(is_plain ? value.text() : name + " = " + value_text(value));
  }
  return join(parts);
}

}  // namespace iclab::plot

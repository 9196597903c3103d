#pragma once

#include "plot/table.h"

// A column either describes the experiment (a condition), or is a seed or something measured. Rows
// are averaged only if they agree in every condition.
namespace iclab::plot {

bool contains(const Columns& columns, const std::string& name);
Columns operator+(Columns first, const Columns& second);

// Whether this is a setting that a baseline found by tuning.
bool is_tuned(const Table& table, Row row, const std::string& column);
// The conditions in which these rows, all of one kind, differ; the most telling first.
Columns varying_conditions(const Table& table, const Rows& rows);
// Whether a column has two values among rows that agree in the columns `within`.
bool varies(const Table& table, const Rows& rows, const std::string& column,
            const Columns& within = {});
// The fewest of the varying conditions that, with `chosen`, tell all the experiments apart.
Columns missing_conditions(const Table& table, const Rows& rows, const Columns& chosen,
                           const Columns& ignored);

// "model, heads 8": a row's values, with the names of those that do not speak for themselves.
std::string describe(const Table& table, Row row, const Columns& columns);
std::string value_text(const Value& value);

}  // namespace iclab::plot

#include "tasks/tables/table_schema.h"

#include <algorithm>

#include "core/error.h"
#include "tasks/tables/name_index.h"

namespace iclab {
namespace {

std::vector<double> numbers_from(const Value& stored, std::size_t count) {
  std::vector<double> numbers;
  for (const Value& number : stored.as_array()) numbers.push_back(number.as_number());
  if (numbers.size() != count) throw UsageError("a column needs {} means and sds", count);
  return numbers;
}

TableSchema::Column column_from(const Value& stored, bool is_target) {
  TableSchema::Column column{.name = stored.at("name").as_string(),
                             .unit = stored.has("unit") ? stored.get("unit").as_string() : "",
                             .categories = names_from(stored.get("categories"))};
  const std::size_t features =
      is_target || column.categories.size() <= 2 ? 1 : column.categories.size();
  column.means = numbers_from(stored.at("mean"), features);
  column.sds = numbers_from(stored.at("sd"), features);
  return column;
}

}  // namespace

TableSchema TableSchema::of_task(const Value& task) {
  TableSchema schema;
  if (task.get("name") != "table" || !task.has("hash") || !task.has("columns")) return schema;
  at_place("task.columns", [&] {
    const Value::Array& stored = task.get("columns").as_array();
    for (const Value& column : stored)
      schema.columns.push_back(column_from(column, &column == &stored.back()));
    if (stored.size() < 2) throw UsageError("needs an input and a target");
  });
  return schema;
}

Value TableSchema::stored() const {
  Value::Array all;
  for (const Column& column : columns) {
    Value& fields = all.emplace_back(Value::object({{"name", column.name}}));
    if (!column.unit.empty()) fields.set("unit", column.unit);
    if (!column.categories.empty()) fields.set("categories", Value::array_of(column.categories));
    fields.set("mean", Value::array_of(column.means)).set("sd", Value::array_of(column.sds));
  }
  return all;
}

Names TableSchema::names() const { return names_in(columns); }

Names TableSchema::input_names() const {
  Names inputs = names();
  inputs.pop_back();
  return inputs;
}

Value without_schema(Value task) {
  if (task.get("name") == "table") task.take("columns");
  return task;
}

}  // namespace iclab

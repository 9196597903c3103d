#pragma once

#include "core/text.h"
#include "core/value.h"

namespace iclab {

// What the numbers of a table's prompts mean. It is the task's field `columns`.
struct TableSchema {
  // A feature is (value - mean) / sd. A column of three or more categories has an indicator for
  // each; one of two has an indicator of the second, and one of one an indicator of that.
  struct Column {
    std::string name;
    std::string unit{};
    Names categories{};
    std::vector<double> means{};  // of each feature
    std::vector<double> sds{};
    bool operator==(const Column&) const = default;
  };

  // Empty for a task that has no such field.
  static TableSchema of_task(const Value& task);
  Value stored() const;

  bool empty() const { return columns.empty(); }
  const Column& target() const { return columns.back(); }
  Names names() const;
  Names input_names() const;
  bool operator==(const TableSchema&) const = default;

  std::vector<Column> columns;  // the inputs, and then the target
};

// A task's description as rows and histories give it: without `columns`, which can be long.
Value without_schema(Value task);

}  // namespace iclab

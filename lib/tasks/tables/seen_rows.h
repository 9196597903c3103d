#pragma once

#include <functional>

#include "tasks/tables/numeric_table.h"

namespace iclab {

// Which rows of a table a model was trained on.
struct SeenRows {
  std::vector<bool> is_trained;
  Names lacking{};  // columns of the model without which some such rows may have gone unnoticed
};

// A row's key needs all of the model's columns, which are found by name or else in their order.
// Where some are absent or empty, the others are compared with those of the table that the model
// was trained on. `original` opens that, or returns null.
SeenRows find_seen_rows(const NumericTable& table, const TrainedData& trained,
                        const std::function<const NumericTable*()>& original);

}  // namespace iclab

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/text.h"
#include "core/value.h"

// What a task that reads a file needs to know of the model that its prompts are for.
namespace iclab {

// A hash of what a row of a table or a text holds, which is the same wherever it stands in a file.
// Prompts carry it as the latent `row_keys`. It has 48 bits, so that it is exact as a JSON number.
using RowKey = std::int64_t;
RowKey row_key_of(std::string_view content);

struct TrainedData {
  bool has_row(RowKey key) const;
  bool has_any_row(std::span<const RowKey> keys) const;

  // Prompts of a file whose rows are not among `rows`, as in a model of the first release.
  struct UnkeyedRun {
    Value task;
    Index prompts = 0;
    bool operator==(const UnkeyedRun&) const = default;
  };

  Value task{};  // null after several tasks
  Index dim = 0;
  Names class_names{};
  std::vector<RowKey> rows{};        // sorted
  std::vector<Names> key_columns{};  // for each table, the columns that its keys are made of
  std::vector<UnkeyedRun> unkeyed_runs{};
};

}  // namespace iclab

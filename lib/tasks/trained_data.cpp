#include "tasks/trained_data.h"

#include <algorithm>

#include "core/hash.h"

namespace iclab {

RowKey row_key_of(std::string_view content) {
  return static_cast<RowKey>(Hash().add(content).number() >> 16);
}

bool TrainedData::has_row(RowKey key) const { return std::ranges::binary_search(rows, key); }

bool TrainedData::has_any_row(std::span<const RowKey> keys) const {
  return std::ranges::any_of(keys, [&](RowKey key) { return has_row(key); });
}

}  // namespace iclab

#include "tasks/tables/seen_rows.h"

#include <algorithm>
#include <unordered_set>

#include "tasks/tables/name_index.h"

namespace iclab {
namespace {

// The table's header. If it uses as many unknown columns as it lacks of `columns`, those get these
// names, in order. Otherwise only an unknown target gets the name of one that it lacks.
Names header_renamed(const NumericTable& table, const Names& columns) {
  Names header = table.header();
  const Names lacking = NameIndex(header).lacks(columns);
  const NameIndex known(columns);
  std::vector<Index> unknown;
  for (const TableColumn& column : table.columns()) {
    if (!known.find(column.name)) unknown.push_back(column.place);
  }
  if (unknown.size() == lacking.size()) {
    for (std::size_t i = 0; i < unknown.size(); ++i) header[unknown[i]] = lacking[i];
  } else if (!lacking.empty() && lacking.back() == columns.back() &&
             !known.find(table.columns().back().name)) {
    header[table.columns().back().place] = columns.back();
  }
  return header;
}

Names filled_columns(const NumericTable& table, const Names& columns, const Names& header) {
  const NameIndex index(header);
  Names filled;
  std::ranges::copy_if(columns, std::back_inserter(filled), [&](const std::string& name) {
    const auto place = index.find(name);
    return place && table.has_values_at(*place);
  });
  return filled;
}

// Whether any row was marked.
template <class IsTrained>
bool mark_rows(SeenRows& seen, const std::vector<RowKey>& keys, const IsTrained& is_trained) {
  bool has_any = false;
  for (std::size_t r = 0; r < keys.size(); ++r) {
    if (!is_trained(keys[r])) continue;
    seen.is_trained[r] = true;
    has_any = true;
  }
  return has_any;
}

// A model's training rows, by the keys of only some of its columns.
struct PartialKeys {
  PartialKeys(const NumericTable* original, const TrainedData& trained, const Names& columns,
              const Names& part) {
    if (original == nullptr || !NameIndex(original->header()).lacks(columns).empty()) return;
    const auto whole_keys = original->keys_of(columns, original->header());
    const auto part_keys = original->keys_of(part, original->header());
    std::unordered_set<RowKey> found;
    for (std::size_t r = 0; r < whole_keys.size(); ++r) {
      if (!trained.has_row(whole_keys[r])) continue;
      found.insert(whole_keys[r]);
      keys.insert(part_keys[r]);
    }
    has_all_rows =
        std::ranges::all_of(trained.rows, [&](RowKey key) { return found.contains(key); });
  }

  std::unordered_set<RowKey> keys;
  bool has_all_rows = false;
};

// Compares the table, under the names of `header`, in the model's `columns`. Whether any row
// matched.
bool compare_rows(SeenRows& seen, const NumericTable& table, const Names& header,
                  const Names& columns, const TrainedData& trained,
                  const std::function<const NumericTable*()>& original) {
  bool has_any = NameIndex(header).lacks(columns).empty() &&
                 mark_rows(seen, table.keys_of(columns, header),
                           [&](RowKey key) { return trained.has_row(key); });
  const Names part = filled_columns(table, columns, header);
  if (part == columns) return has_any;
  if (2 * part.size() > columns.size()) {  // in fewer columns, rows agree by chance
    const PartialKeys known(original(), trained, columns, part);
    has_any |= mark_rows(seen, table.keys_of(part, header),
                         [&](RowKey key) { return known.keys.contains(key); });
    if (known.has_all_rows) return has_any;
  }
  const bool is_related = 2 * NameIndex(table.header()).lacks(columns).size() <= columns.size();
  if (is_related) seen.lacking = NameIndex(part).lacks(columns);
  return has_any;
}

}  // namespace

SeenRows find_seen_rows(const NumericTable& table, const TrainedData& trained,
                        const std::function<const NumericTable*()>& original) {
  SeenRows seen{std::vector<bool>(table.rows())};
  mark_rows(seen, table.keys(), [&](RowKey key) { return trained.has_row(key); });
  for (const Names& columns : trained.key_columns) {
    const Names renamed = header_renamed(table, columns);
    // Columns with other names may hold other values too, and are then passed over.
    if (!compare_rows(seen, table, renamed, columns, trained, original) &&
        renamed != table.header())
      compare_rows(seen, table, table.header(), columns, trained, original);
  }
  return seen;
}

}  // namespace iclab

#include "tasks/tables/table_features.h"

#include <algorithm>
#include <cmath>

#include "core/signals.h"

namespace iclab {

double TableFeatures::Feature::of(std::span<const double> values) const {
  const double value = values[column];
  if (category < 0 || std::isnan(value)) return value;
  return value == static_cast<double>(category) ? 1 : 0;
}

TableFeatures::TableFeatures(const NumericTable& table, std::span<const RowNumber> training_rows,
                             const TableSchema& known)
    : table_(table), class_shares_(table.columns().back().categories.size()) {
  for (Index c = 0; c < std::ssize(table.columns()); ++c) {
    const Index categories = std::ssize(table.columns()[c].categories);
    if (categories <= 2 || c + 1 == std::ssize(table.columns())) {
      features_.push_back({c});
    } else {
      for (Index k = 0; k < categories; ++k) features_.push_back({c, k});
    }
  }
  measure(training_rows);
  if (table.has_known_columns()) {
    for (Feature& feature : features_) {
      feature.mean = known.columns[feature.column].means[std::max<Index>(0, feature.category)];
      feature.sd = known.columns[feature.column].sds[std::max<Index>(0, feature.category)];
    }
  }

  constexpr Index kSmall = Index{4} << 20;
  const Index size = table.rows() * (dim() + 1);
  if (size * Index{sizeof(float)} > std::max(kSmall, table.text_bytes())) return;
  std::vector<float> all(size);
  Scratch scratch;
  for (Index r = 0; r < table.rows(); ++r)
    std::copy_n(row(r, scratch), dim() + 1, &all[r * (dim() + 1)]);
  kept_ = std::move(all);
}

TableSchema TableFeatures::schema() const {
  TableSchema schema;
  for (const TableColumn& column : table_.columns())
    schema.columns.push_back({column.name, column.unit, column.categories});
  for (const Feature& feature : features_) {
    schema.columns[feature.column].means.push_back(feature.mean);
    schema.columns[feature.column].sds.push_back(feature.sd);
  }
  return schema;
}

void TableFeatures::measure(std::span<const RowNumber> training_rows) {
  const double count = std::max(1.0, static_cast<double>(training_rows.size()));
  std::vector<std::string> cells;
  std::vector<double> values(table_.columns().size());
  const auto for_values = [&](const auto& visit) {
    for (const RowNumber row : training_rows) {
      throw_if_interrupted();
      table_.read_row(row, cells, values);
      for (Index f = 0; f <= dim(); ++f) {
        if (const double value = features_[f].of(values); !std::isnan(value)) visit(f, value);
      }
    }
  };

  std::vector<double> origins(dim() + 1);  // the first values, which keep a constant column exact
  std::vector<double> present(dim() + 1);
  for_values([&](Index f, double value) {
    if (present[f]++ == 0) origins[f] = value;
    features_[f].mean += (value - origins[f]) / count;
    if (f == dim() && !class_shares_.empty()) ++class_shares_[static_cast<Index>(value)];
  });
  for (double& share : class_shares_) share /= count;
  for (Index f = 0; f <= dim(); ++f)
    features_[f].mean = features_[f].mean * (count / std::max(1.0, present[f])) + origins[f];

  std::vector<double> variances(dim() + 1);
  for_values([&](Index f, double value) {
    variances[f] += std::pow(value - features_[f].mean, 2) / count;
  });
  for (Index f = 0; f <= dim(); ++f) features_[f].sd = std::sqrt(variances[f]);
}

const float* TableFeatures::row(Index row, Scratch& scratch) const {
  if (!kept_.empty()) return &kept_[row * (dim() + 1)];
  scratch.values.resize(table_.columns().size());
  table_.read_row(row, scratch.cells, scratch.values);
  scratch.features.clear();
  for (const Feature& feature : features_) {
    const double value = feature.of(scratch.values);
    const bool is_informative = feature.sd > 0 && !std::isnan(value);
    scratch.features.push_back(
        is_informative ? static_cast<float>((value - feature.mean) / feature.sd) : 0);
  }
  if (!class_shares_.empty()) scratch.features.back() = static_cast<float>(scratch.values.back());
  return scratch.features.data();
}

}  // namespace iclab

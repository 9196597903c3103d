#include "analysis/views/weight_views.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "math/linear_algebra.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

// Calls visit(entries, columns, the first fields of its rows) for each matrix.
template <class Visit>
void for_matrices(const Model& model, const Names& globs, const char* quantity,
                  const Visit& visit) {
  const Names names = tensor_names(model.weights);
  for (const auto& glob : globs) {
    if (std::ranges::none_of(names, [&](const auto& name) { return matches_glob(glob, name); }))
      fail_unknown("weight", glob, names);
  }
  for (const auto& name : names) {
    if (std::ranges::none_of(globs, [&](const auto& glob) { return matches_glob(glob, name); }))
      continue;
    const Tensor weight = model.weights.at(name).converted(DType::f64);
    const Index matrices = weight.rank() == 3 ? weight.shape()[0] : 1;
    const Index size = weight.size() / matrices;
    for (Index m = 0; m < matrices; ++m) {
      Value fields =
          Value::object({{"kind", "attention"}, {"quantity", quantity}, {"weight", name}});
      if (weight.rank() == 3) fields.set("head", m);
      visit(weight.values<double>().subspan(m * size, size), weight.shape().back(), fields);
    }
  }
}

}  // namespace

void write_singular_values(const Model& model, const Names& globs, RecordWriter& output) {
  for_matrices(model, globs, "singular_value",
               [&](std::span<double> entries, Index cols, const Value& fields) {
                 Index index = 0;
                 for (const double value : singular_values(entries, std::ssize(entries) / cols)) {
                   Value row = fields;
                   set_measurement(row.set("index", index++), "value", value);
                   output.write_row(std::move(row.fill(model.row_fields())));
                 }
               });
}

void write_overlaps(const Model& model, const Names& globs, RecordWriter& output) {
  for_matrices(model, globs, "overlap",
               [&](std::span<double> entries, Index cols, const Value& fields) {
                 const Index rows = std::ssize(entries) / cols;
                 const auto product = [&](Index i, Index j) {
                   return kernels<double>().dot(cols, &entries[i * cols], &entries[j * cols]);
                 };
                 for (Index pair = 0; pair < rows * rows; ++pair) {
                   const Index i = pair / rows;
                   const Index j = pair % rows;
                   Value row = fields;
                   set_measurement(row.set("row", i).set("column", j), "value", product(i, j));
                   const double cosine = product(i, j) / std::sqrt(product(i, i) * product(j, j));
                   if (std::isfinite(cosine)) row.set("cosine", cosine);
                   output.write_row(std::move(row.fill(model.row_fields())));
                 }
               });
}

}  // namespace iclab

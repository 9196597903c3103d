#include "papers/dual_model/dual.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace iclab {
namespace {

Wide wide_dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), Wide{0}, std::plus(),
                            std::multiplies<Wide>());
}

// phi(z)_r = exp(omega_r.u - |u|^2 / 2) / sqrt(m), with u = sqrt(scale) z
std::vector<Wide> positive_features(const Vectors& vectors, const Vectors& directions, Wide scale) {
  std::vector<Wide> features;
  for (Index i = 0; i < vectors.count(); ++i) {
    const Wide half_square = scale * wide_dot(vectors[i], vectors[i]) / 2;
    for (Index r = 0; r < directions.count(); ++r) {
      features.push_back(
          std::exp(std::sqrt(scale) * wide_dot(directions[r], vectors[i]) - half_square) /
          std::sqrt(static_cast<Wide>(directions.count())));
    }
  }
  return features;
}

}  // namespace

FeatureSpace::FeatureSpace(const Head& head, const Vectors& directions)
    : keys_(head.keys.count()),
      size_(directions.count() > 0 ? directions.count() : keys_),
      key_features_(positive_features(head.keys, directions, head.scale)),
      query_features_(positive_features(head.queries, directions, head.scale)) {
  for (Index query = 0; query < head.queries.count(); ++query) {
    for (Index key = 0; key < keys_; ++key) {
      kernel_.push_back(query_features_.empty()
                            ? std::exp(head.scale * wide_dot(head.keys[key], head.queries[query]))
                            : apply(std::span(key_features_).subspan(key * size_, size_), query));
    }
  }
}

void FeatureSpace::add_key(std::span<Wide> row, Wide factor, Index key) const {
  if (query_features_.empty()) {
    row[key] += factor;
    return;
  }
  for (Index r = 0; r < size_; ++r) row[r] += factor * key_features_[key * size_ + r];
}

Wide FeatureSpace::apply(std::span<const Wide> row, Index query) const {
  const auto& table = query_features_.empty() ? kernel_ : query_features_;
  return std::inner_product(row.begin(), row.end(), table.begin() + query * size_, Wide{0});
}

DualModel::DualModel(const FeatureSpace& space, const Vectors& targets,
                     std::span<const Index> demonstrations, std::span<const Index> query_side,
                     Index query, double rate)
    : space_(space),
      targets_(targets),
      rate_(rate),
      start_(targets.size * space.size()),
      update_(start_.size()) {
  for (const auto keys : {demonstrations, query_side}) {
    for (const Index key : keys) normaliser_ += space.kernel(key, query);
  }
  for (const Index key : query_side) add_outer(start_, 1 / normaliser_, key);
}

// matrix += factor * target phi(key)'
void DualModel::add_outer(std::span<Wide> matrix, Wide factor, Index key) const {
  for (Index i = 0; i < targets_.size; ++i)
    space_.add_key(matrix.subspan(i * space_.size(), space_.size()), factor * targets_[key][i],
                   key);
}

// The gradient is (alpha / eta) W, and for each example -(1 / (eta D)) t_i phi(k_i)'.
void DualModel::step(std::span<const Index> examples, double alpha) {
  if (alpha != 0) {
    for (auto* part : {&start_, &update_}) {
      for (Wide& weight : *part) weight -= rate_ * (alpha / rate_ * weight);
    }
  }
  const Wide slope = -1 / (rate_ * normaliser_);
  for (const Index key : examples) add_outer(update_, -rate_ * slope, key);
}

std::vector<Wide> DualModel::weights() const {
  std::vector<Wide> sum(start_.size());
  std::ranges::transform(start_, update_, sum.begin(), std::plus());
  return sum;
}

std::vector<double> DualModel::applied(std::span<const Wide> matrix, Index query,
                                       Wide factor) const {
  std::vector<double> outputs(targets_.size);
  for (Index i = 0; i < targets_.size; ++i)
    outputs[i] = static_cast<double>(
        factor * space_.apply(matrix.subspan(i * space_.size(), space_.size()), query));
  return outputs;
}

std::vector<double> DualModel::predict(Index query) const { return applied(weights(), query, 1); }

std::vector<double> DualModel::predict_by_update(Index query, Wide factor) const {
  return applied(update_, query, factor);
}

}  // namespace iclab

#include "analysis/prompt_mean.h"

namespace iclab {

Tensor table_rows_of(const Prompts& block) {
  const Tensor* rows = block.find("row_keys");
  const bool fits = rows != nullptr && rows->shape() == Shape{block.count(), block.positions()};
  return fits ? rows->converted(DType::i64) : Tensor();
}

void PromptMean::add(double value, double weight, std::span<const RowScore> points) {
  mean_.add(value, weight);
  add_links({value * weight, weight}, points);
}

void PromptMean::add_ratio(double upper, double lower, std::span<const RowScore> points) {
  mean_.add_ratio(upper, lower);
  add_links({upper, lower}, points);
}

void PromptMean::add_pair(WeightedSum a, WeightedSum b) {
  pairs_constant_ += a.sum * b.sum;
  pairs_linear_ -= a.sum * b.weight + a.weight * b.sum;
  pairs_quadratic_ += a.weight * b.weight;
}

void PromptMean::add_links(WeightedSum prompt, std::span<const RowScore> points) {
  weight_ += prompt.weight;
  if (links_neighbours_) add_pair(std::exchange(previous_, prompt), prompt);
  for (const auto& [row, score] : points) {
    WeightedSum& earlier = by_row_[row];
    add_pair(earlier, score);
    earlier = {earlier.sum + score.sum, earlier.weight + score.weight};
  }
}

double PromptMean::standard_error() const {
  const double m = mean();
  const auto rows = static_cast<double>(by_row_.size());
  if (rows == 1) return NAN;
  // With no miss in n tries, up to 1 - 0.05^(1 / n) may be misses. Two errors are to reach that far.
  if (is_accuracy_ && (m == 0 || m == 1) && count() > 1) {
    const auto prompts = static_cast<double>(count());
    return (1 - std::pow(0.05, 1 / (rows > 0 ? std::min(rows, prompts) : prompts))) / 2;
  }
  const double pairs = pairs_constant_ + m * (pairs_linear_ + m * pairs_quadratic_);
  const double covariance = pairs > 0 ? 2 * pairs / (weight_ * weight_) : 0;
  return std::hypot(mean_.standard_error(),
                    std::sqrt(covariance * (rows > 0 ? rows / (rows - 1) : 1) + shared_variance_));
}

void PromptMean::write_to(Value& row, std::string_view value_key, std::string_view se_key) const {
  set_measurement(row, value_key, mean());
  row.set(se_key, std::isfinite(standard_error()) ? Value(standard_error()) : Value());
}

}  // namespace iclab

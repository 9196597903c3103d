#include "analysis/prompt_mean.h"

namespace iclab {
namespace {

constexpr std::size_t kMostFollowedRows = 2048;

}  // namespace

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

void PromptMean::Products::add(WeightedSum a, WeightedSum b, double times) {
  constant += times * a.sum * b.sum;
  linear -= times * (a.sum * b.weight + a.weight * b.sum);
  quadratic += times * a.weight * b.weight;
}

void PromptMean::rest_on(std::span<const Index> rows) {
  if (rows.empty() || by_any_row_.size() > kMostFollowedRows) return;
  for (const Index row : rows) by_any_row_[row] += latest_;
  own_squares_.add(latest_, latest_, static_cast<double>(rows.size()));
  rows_met_ += static_cast<double>(rows.size());
}

// The first term of Hoeffding's decomposition. A prompt that has a row has fewer of the others,
// which shrinks the row's sum by the share of rows that a prompt lacks.
double PromptMean::covariance_by_any_row() const {
  const auto prompts = static_cast<double>(count());
  const auto rows = static_cast<double>(by_any_row_.size());
  const double lacking = 1 - rows_met_ / prompts / rows;
  if (by_any_row_.size() > kMostFollowedRows || !rows_recur(prompts, rows) || !(lacking > 0.2))
    return 0;
  Products squares;
  for (const auto& entry : by_any_row_) squares.add(entry.second, entry.second);
  return (squares.at(mean()) - lacking * own_squares_.at(mean())) / std::pow(lacking * weight_, 2);
}

void PromptMean::add_links(WeightedSum prompt, std::span<const RowScore> points) {
  weight_ += prompt.weight;
  if (links_neighbours_) pairs_.add(latest_, prompt);
  latest_ = prompt;
  for (const auto& [row, score] : points) {
    WeightedSum& earlier = by_row_[row];
    pairs_.add(earlier, score);
    earlier += score;
  }
}

double PromptMean::standard_error() const {
  const double m = mean();
  const auto rows = static_cast<double>(by_row_.size());
  if (rows == 1) return NAN;
  // With no miss in n tries, up to 1 - 0.05^(1 / n) may be misses. Two errors are to reach that
  // far.
  if (is_accuracy_ && (m == 0 || m == 1) && count() > 1) {
    const auto prompts = static_cast<double>(count());
    return (1 - std::pow(0.05, 1 / (rows > 0 ? std::min(rows, prompts) : prompts))) / 2;
  }
  const double by_pairs =
      2 * pairs_.at(m) / (weight_ * weight_) * (rows > 0 ? rows / (rows - 1) : 1);
  return std::hypot(
      mean_.standard_error(),
      std::sqrt(std::max({0.0, by_pairs, covariance_by_any_row()}) + shared_variance_));
}

void PromptMean::write_to(Value& row, std::string_view value_key, std::string_view se_key) const {
  set_measurement(row, value_key, mean());
  row.set(se_key, std::isfinite(standard_error()) ? Value(standard_error()) : Value());
}

}  // namespace iclab

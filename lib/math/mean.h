#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/value.h"

namespace iclab {

// A weighted mean of independent values and its standard error, in constant memory.
class RunningMean {
 public:
  void add(double value, double weight = 1) {
    if (count_++ == 0) origin_ = std::isfinite(value) ? value : 0;
    add_shifted(weight * (value - origin_), weight);  // so that the sums do not cancel
  }
  // For the ratio of two sums, where a term of the lower one may be 0.
  void add_ratio(double upper, double lower) {
    ++count_;
    add_shifted(upper - lower * origin_, lower);
  }

  Index count() const { return count_; }
  double mean() const { return origin_ + sum_ / weight_; }

  // NaN for a single value.
  double standard_error() const {
    const double m = sum_ / weight_;
    const double spread = std::max(squares_ - 2 * m * cross_ + m * m * weight_squares_, 0.0);
    const auto n = static_cast<double>(count_);
    return count_ > 1 ? std::sqrt(spread * n / (n - 1)) / weight_ : NAN;
  }

  // Where the values are those of a statistic with each group left out in turn: its variance.
  double jackknife_variance() const {
    return std::pow(static_cast<double>(count_ - 1) * standard_error(), 2);
  }

  // Sets `value` (or `error`), and `se`, which is null where it is not defined.
  void write_to(Value& row, std::string_view value_key = "value",
                std::string_view se_key = "se") const {
    set_measurement(row, value_key, mean());
    row.set(se_key, std::isfinite(standard_error()) ? Value(standard_error()) : Value());
  }

 private:
  void add_shifted(double shifted, double weight) {
    weight_ += weight;
    sum_ += shifted;
    squares_ += shifted * shifted;
    cross_ += shifted * weight;
    weight_squares_ += weight * weight;
  }

  Index count_ = 0;
  double origin_ = 0;
  double weight_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double cross_ = 0;
  double weight_squares_ = 0;
};

// With linear interpolation, as in NumPy. NaN if any value is.
inline double quantile(std::vector<double> values, double share) {
  if (values.empty() || std::ranges::any_of(values, [](double v) { return std::isnan(v); }))
    return NAN;
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const double rest = place - static_cast<double>(below);
  return rest == 0 ? values[below] : (1 - rest) * values[below] + rest * values[below + 1];
}

}  // namespace iclab

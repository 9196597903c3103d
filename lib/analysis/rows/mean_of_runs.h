#pragma once

#include <map>
#include <string>

#include "math/mean.h"

namespace iclab {

// The mean of one field over the rows of several runs. The spread between the rows misses the error
// of any test prompts that they share, so that error is added.
class MeanOfRuns {
 public:
  // `se` is the row's own, or null. `field_of` gives the row's fields by their flattened names.
  template <class FieldOf>
  void add(double value, const Value& se, const FieldOf& field_of) {
    mean_.add(value);
    least_ = std::min(least_, value);
    most_ = std::max(most_, value);
    if (!se.is_number()) return;
    Sharers& sharers = by_prompts_[prompts_key(field_of)];
    ++sharers.rows;
    sharers.variances += se.as_number() * se.as_number();
  }

  Index count() const { return mean_.count(); }
  double mean() const { return mean_.mean(); }
  double least() const { return least_; }
  double most() const { return most_; }

  // Two rows on the same prompts have a covariance of at most the mean of their own variances. Rows
  // that name no task are taken to share prompts only if they are copies. NaN for a single row.
  double standard_error() const {
    const auto n = static_cast<double>(count());
    double shared = 0;
    for (const auto& [key, sharers] : by_prompts_) {
      if (!key.empty() || least_ == most_)
        shared += (sharers.rows - 1) * sharers.variances / (n * (n - 1));
    }
    return std::hypot(mean_.standard_error(), std::sqrt(shared));
  }

 private:
  struct Sharers {
    double rows = 0;
    double variances = 0;
  };

  // Tasks that differ in a size still draw the same random numbers. A file's test rows do not
  // depend on the seed.
  template <class FieldOf>
  static std::string prompts_key(const FieldOf& field_of) {
    const auto text = [&](const char* name) { return Value(field_of(name)).text() + ' '; };
    if (Value(field_of("task.name")).is_null()) return "";
    const bool has_file = !Value(field_of("task.hash")).is_null();
    return text("task.name") + text("task.split") +
           (has_file ? text("task.hash") + text("task.world-seed")
                     : text("task.seed") + text("task.first"));
  }

  RunningMean mean_;
  double least_ = HUGE_VAL;
  double most_ = -HUGE_VAL;
  std::map<std::string, Sharers> by_prompts_;
};

}  // namespace iclab

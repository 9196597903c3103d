#pragma once

#include <span>
#include <unordered_map>

#include "io/records/prompts.h"
#include "math/mean.h"

namespace iclab {

// A weighted sum of scores, and the sum of their weights.
struct WeightedSum {
  double sum = 0;
  double weight = 0;

  void operator+=(WeightedSum other) {
    sum += other.sum;
    weight += other.weight;
  }
};

// A point of a prompt that was drawn from a table, and what it adds to the prompt's score.
struct RowScore {
  Index row;
  WeightedSum score;
};

// [prompts, positions]: the key of the table row that each point is. Empty for other prompts.
Tensor table_rows_of(const Prompts& block);

// Rows act as examples too. That can be told from chance only where each row is met often.
inline bool rows_recur(double prompts, double rows) { return prompts >= 4 * rows; }

// A mean over prompts, whose standard error also counts what the prompts share. A table has only so
// many test rows, however many prompts are drawn from them.
class PromptMean {
 public:
  // `points` are the terms of the prompt's value, if they are rows of a table.
  void add(double value, double weight = 1, std::span<const RowScore> points = {});
  // After `add`: all the rows that this value depends on, as examples or as queries.
  void rest_on(std::span<const Index> rows);
  // For the ratio of two sums.
  void add_ratio(double upper, double lower, std::span<const RowScore> points = {});
  // Each prompt's value will also depend on the prompt before it.
  void link_neighbours() { links_neighbours_ = true; }
  // The values are shares of right answers.
  void count_successes() { is_accuracy_ = true; }
  // Of an estimate that all the values rest on.
  void add_shared_variance(double variance) { shared_variance_ += variance; }

  Index count() const { return mean_.count(); }
  double mean() const { return mean_.mean(); }
  double standard_error() const;
  void write_to(Value& row, std::string_view value_key = "value",
                std::string_view se_key = "se") const;

 private:
  // The sum of (a.sum - m a.weight) (b.sum - m b.weight), as a polynomial in the mean m.
  struct Products {
    void add(WeightedSum a, WeightedSum b, double times = 1);
    double at(double m) const { return constant + m * (linear + m * quadratic); }
    double constant = 0, linear = 0, quadratic = 0;
  };

  void add_links(WeightedSum prompt, std::span<const RowScore> points);
  double covariance_by_any_row() const;

  RunningMean mean_;
  double weight_ = 0;
  Products pairs_;  // of the terms that depend on each other
  std::unordered_map<Index, WeightedSum> by_row_;
  WeightedSum latest_;
  // For each row, the prompts that rest on it. Only a small table is followed.
  std::unordered_map<Index, WeightedSum> by_any_row_;
  Products own_squares_;  // once for each row of each prompt
  double rows_met_ = 0;
  double shared_variance_ = 0;
  bool links_neighbours_ = false;
  bool is_accuracy_ = false;
};

}  // namespace iclab

#pragma once

#include "tasks/tables/numeric_table.h"

namespace iclab {

// The rows of a table as a model sees them. A column of two categories is one indicator, and any
// other has one for each. Every feature is standardised with the training rows alone; a constant
// one, and a missing value, is 0. The label comes last, standardised too unless it is a class.
class TableFeatures {
 public:
  // `table` must outlive this. If it has the `known` columns, it gets their scaling too.
  TableFeatures(const NumericTable& table, std::span<const RowNumber> training_rows,
                const TableSchema& known);

  TableSchema schema() const;
  Index dim() const { return std::ssize(features_) - 1; }
  double label_mean() const { return features_.back().mean; }
  double label_sd() const { return features_.back().sd; }
  // Of the training rows; empty if the label is a number.
  const std::vector<double>& class_shares() const { return class_shares_; }

  // Room to work in, for one thread.
  struct Scratch {
    std::vector<std::string> cells;
    std::vector<double> values;
    std::vector<float> features;
  };
  // [dim + 1], valid until `scratch` is used again.
  const float* row(Index row, Scratch& scratch) const;

 private:
  struct Feature {
    Index column;
    Index category = -1;  // which it indicates, if any
    double mean = 0;
    double sd = 0;

    double of(std::span<const double> values) const;
  };
  void measure(std::span<const RowNumber> training_rows);

  const NumericTable& table_;
  std::vector<Feature> features_;
  std::vector<double> class_shares_;
  std::vector<float> kept_;  // [rows, dim + 1], if that takes no more room than the text
};

}  // namespace iclab

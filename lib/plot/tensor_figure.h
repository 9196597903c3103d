#pragma once

#include <set>

#include "io/records/record.h"
#include "plot/options.h"

namespace iclab::plot {

// Vectors as curves, and higher ranks as a heat map of the last two axes for each leading index.
class TensorFigure {
 public:
  explicit TensorFigure(const PlotOptions& options) : options_(options) {}

  // False once there is no use in reading on; a stream of prompts may be endless.
  bool add(const Record& record);
  bool is_empty() const { return records_ == 0; }
  Figure figure() const;

 private:
  struct Item {
    std::string name;
    Tensor tensor;
    Index record;
  };

  const PlotOptions& options_;
  std::vector<Item> items_;
  std::set<std::string> names_;
  Index records_ = 0;
  std::size_t panels_ = 0;
};

}  // namespace iclab::plot

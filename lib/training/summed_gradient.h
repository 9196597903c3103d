#pragma once

#include <span>
#include <vector>

#include "autodiff/tape.h"
#include "nn/weights/parameters.h"

namespace iclab {

// Adds up the parameters' gradients that some passes have postponed. Each job takes a few rows of
// one parameter through all the passes in order, so neither the number of jobs nor how many passes
// come at once changes a bit of the sum.
class SummedGradient {
 public:
  // `gradient` is laid out as the flat weights.
  SummedGradient(const ParameterTable& parameters, Output gradient, Index threads);

  Index jobs() const { return std::ssize(parts_); }
  // `scratch` runs the operations. With `is_first`, the sum starts from zero.
  void add(Index job, std::span<const Tape* const> passes, bool is_first, Tape& scratch) const;

 private:
  struct Part {
    Index parameter;
    Index first, rows, cols;
    Output gradient;  // of its first row
  };
  static void add_term(const Part& part, const PostponedTerm& term, Tape& scratch);

  std::vector<Part> parts_;
};

}  // namespace iclab

#pragma once

#include <span>
#include <vector>

#include "core/index.h"

namespace iclab {

// Ridge regression, w = (F'F + penalty I)^-1 F'Y, on a growing number of rows. It keeps one QR
// factorisation and rotates each row into it, in an orthonormal basis of the rows so far. So the
// penalty may be 0, which gives least squares of minimum norm.
class SequentialRidge {
 public:
  SequentialRidge(Index dim, Index outputs, double penalty);

  // Writes w.f into `prediction` [outputs], and returns the leverage f'(F'F + penalty I)^-1 f.
  double predict(const double* f, double* prediction);
  // Adds the row that was last predicted, with its labels [outputs].
  void add_last(const double* labels);

 private:
  double* factor_row(Index j) { return &factor_[j * (dim_ + outputs_)]; }

  Index dim_;
  Index outputs_;
  double penalty_;
  Index rank_ = 0;
  std::vector<double> basis_;         // [rank, dim], and then what they leave of the last row
  std::vector<double> factor_;        // [rank, dim + outputs]: the triangle R, and Q'Y
  std::vector<double> row_;           // [dim + outputs]: the last row in the basis
  std::vector<double> solved_;        // [rank]: R'^-1 times that
  std::vector<double> basis_errors_;  // [rank]: squared, from rounding
  double largest_square_ = 0;         // of a row
  double rounding_ = 0;               // the square of what rounding could leave of the last row
  double outside_ = 0;                // the length of what the basis leaves; 0 if only rounding
};

}  // namespace iclab

#include "baselines/linear/sequential_ridge.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace iclab {

SequentialRidge::SequentialRidge(Index dim, Index outputs, double penalty)
    : dim_(dim), outputs_(outputs), penalty_(penalty), row_(dim + outputs), solved_(dim) {}

double SequentialRidge::predict(const double* f, double* prediction) {
  basis_.resize((rank_ + 1) * dim_);
  double* rest = &basis_[rank_ * dim_];
  std::copy_n(f, dim_, rest);
  std::ranges::fill(row_, 0);
  // Gram-Schmidt. A second pass removes what rounding left in a new direction.
  for (int pass = 0; pass < (rank_ < dim_ ? 2 : 1); ++pass) {
    for (Index j = 0; j < rank_; ++j) {
      const double* axis = &basis_[j * dim_];
      const double along = std::inner_product(axis, axis + dim_, rest, 0.0);
      row_[j] += along;
      for (Index i = 0; i < dim_; ++i) rest[i] -= along * axis[i];
    }
  }
  double leverage = 0;
  std::copy_n(row_.begin(), rank_, solved_.begin());
  std::fill_n(prediction, outputs_, 0.0);
  for (Index j = 0; j < rank_; ++j) {
    const double* r = factor_row(j);
    const double u = solved_[j] / r[j];
    for (Index i = j + 1; i < rank_; ++i) solved_[i] -= u * r[i];
    for (Index c = 0; c < outputs_; ++c) prediction[c] += u * r[dim_ + c];
    leverage += u * u;
  }
  const double left = std::inner_product(rest, rest + dim_, rest, 0.0);
  const double square = std::inner_product(f, f + dim_, f, 0.0);
  // Without a penalty, a direction that float32 rounding could have made would be fitted at any
  // cost. Rounding is in the row itself, in the earlier rows, of which it is a sum with
  // coefficients of the squared length `leverage`, and in the basis that was made from them.
  largest_square_ = std::max(largest_square_, square);
  rounding_ = penalty_ > 0 ? 1e-24 * square : 0x1p-44 * (square + leverage * largest_square_);
  double from_basis = 0;
  for (Index j = 0; penalty_ == 0 && j < rank_; ++j)
    from_basis += row_[j] * row_[j] * basis_errors_[j];
  const bool is_new = rank_ < dim_ && left > std::max(rounding_, from_basis);
  outside_ = is_new ? std::sqrt(left) : 0;
  return leverage + (is_new ? left / penalty_ : 0);
}

void SequentialRidge::add_last(const double* labels) {
  if (outside_ > 0) {
    for (Index i = 0; i < dim_; ++i) basis_[rank_ * dim_ + i] /= outside_;
    factor_.resize((rank_ + 1) * (dim_ + outputs_));
    factor_row(rank_)[rank_] = std::sqrt(penalty_);
    row_[rank_++] = outside_;
    basis_errors_.push_back(rounding_ / (outside_ * outside_));
  }
  std::copy_n(labels, outputs_, &row_[dim_]);
  for (Index j = 0; j < rank_; ++j) {  // Givens rotations
    double* r = factor_row(j);
    const double length = std::sqrt(r[j] * r[j] + row_[j] * row_[j]);
    if (length == 0) continue;
    const double cosine = r[j] / length;
    const double sine = row_[j] / length;
    const auto rotate = [&](Index first, Index end) {
      for (Index i = first; i < end; ++i)
        row_[i] = cosine * row_[i] - sine * std::exchange(r[i], cosine * r[i] + sine * row_[i]);
    };
    rotate(j, rank_);
    rotate(dim_, dim_ + outputs_);
  }
}

}  // namespace iclab

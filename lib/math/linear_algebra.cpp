#include "math/linear_algebra.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <algorithm>
#include <limits>

namespace iclab {
namespace {

using Matrix = Eigen::MatrixXd;
using Solver = Eigen::SelfAdjointEigenSolver<Matrix>;

template <class Dense>
std::vector<double> elements_of(const Dense& dense) {
  return {dense.data(), dense.data() + dense.size()};
}

using Decomposition = Eigen::CompleteOrthogonalDecomposition<Matrix>;

Decomposition decomposed(const Matrix& a) {
  Decomposition decomposition;
  // Well above rounding, so that a repeated row or column counts as dependent.
  decomposition.setThreshold(1e-12);
  decomposition.compute(a);
  return decomposition;
}

// Replaces a w = b by as many independent equations as `a` has beyond the rounding of float32;
// false if that is all of its rank. Rounding is relative, so the columns are first given one
// length, and a column in small units stays independent.
bool drop_rounding(Matrix& a, Eigen::VectorXd& b, Index rank) {
  Eigen::VectorXd lengths(a.cols());
  Matrix even = a;
  for (Index j = 0; j < a.cols(); ++j) {
    lengths[j] = a.col(j).norm();
    if (lengths[j] > 0) even.col(j) /= lengths[j];
  }
  Eigen::ColPivHouseholderQR<Matrix> qr(even);
  qr.setThreshold(4 * std::sqrt(rank) * std::numeric_limits<float>::epsilon());
  const Index kept = qr.rank();
  if (kept >= rank) return false;
  b.applyOnTheLeft(qr.householderQ().transpose());
  b.conservativeResize(kept);
  a.setZero(kept, a.cols());
  for (Index k = 0; k < a.cols(); ++k) {
    const Index j = qr.colsPermutation().indices()[k];
    for (Index i = 0; i < std::min(kept, k + 1); ++i) a(i, j) = qr.matrixQR()(i, k) * lengths[j];
  }
  return true;
}

}  // namespace

std::optional<double> solve_positive_definite(std::span<double> a, Index n, std::span<double> b) {
  Eigen::Map<Matrix> storage(a.data(), n, n);
  Eigen::Ref<Matrix> in_place(storage);
  const Eigen::LLT<Eigen::Ref<Matrix>> cholesky(in_place);
  if (cholesky.info() != Eigen::Success) return std::nullopt;
  for (Index first = 0; first < std::ssize(b); first += n) {
    Eigen::Map<Eigen::VectorXd> column(&b[first], n);
    cholesky.solveInPlace(column);
  }
  return 2 * storage.diagonal().array().log().sum();
}

std::vector<double> minimum_norm_solution(const double* x, Index cols, std::span<const double> y) {
  const Index rows = std::ssize(y);
  Matrix a = Eigen::Map<const Matrix>(x, cols, rows).transpose();
  Eigen::VectorXd labels = Eigen::Map<const Eigen::VectorXd>(y.data(), rows);
  Decomposition decomposition = decomposed(a);
  const Index rank = decomposition.rank();
  constexpr double kClearPivot = 1e-3;  // far above rounding, so most matrices need no second look
  const bool is_doubtful = rank > 1 && std::abs(decomposition.matrixT()(rank - 1, rank - 1)) <
                                           kClearPivot * decomposition.maxPivot();
  const auto is_float32 = [](double value) { return static_cast<float>(value) == value; };
  if (is_doubtful && std::all_of(x, x + rows * cols, is_float32) && drop_rounding(a, labels, rank))
    decomposition = decomposed(a);
  return elements_of(Eigen::VectorXd(decomposition.solve(labels)));
}

Spectrum symmetric_spectrum(std::span<const double> a, Index n) {
  const Solver solver(Matrix(Eigen::Map<const Matrix>(a.data(), n, n)));
  return {elements_of(solver.eigenvalues()), elements_of(solver.eigenvectors())};
}

std::vector<double> singular_values(std::span<const double> a, Index rows) {
  Matrix tall = Eigen::Map<const Matrix>(a.data(), std::ssize(a) / rows, rows);
  if (tall.rows() < tall.cols()) tall.transposeInPlace();
  // The triangular factor has the same singular values, and Jacobi's method needs a square.
  const Eigen::ColPivHouseholderQR<Matrix> qr(tall);
  const Matrix square = qr.matrixQR().topRows(tall.cols()).triangularView<Eigen::Upper>();
  return elements_of(Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner>(square).singularValues());
}

double largest_eigenvalue(std::span<const double> a, Index n) {
  const Solver solver(Matrix(Eigen::Map<const Matrix>(a.data(), n, n)), Eigen::EigenvaluesOnly);
  return solver.eigenvalues()[n - 1];
}

}  // namespace iclab

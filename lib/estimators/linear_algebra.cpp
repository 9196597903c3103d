#include "estimators/linear_algebra.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>

namespace iclab {
namespace {

using Matrix = Eigen::MatrixXd;
using Solver = Eigen::SelfAdjointEigenSolver<Matrix>;

template <class Dense>
std::vector<double> elements_of(const Dense& dense) {
  return {dense.data(), dense.data() + dense.size()};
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
  Eigen::CompleteOrthogonalDecomposition<Matrix> decomposition;
  // Well above rounding, so that a repeated row or column counts as dependent.
  decomposition.setThreshold(1e-12);
  decomposition.compute(Matrix(Eigen::Map<const Matrix>(x, cols, rows).transpose()));
  const Eigen::VectorXd labels = Eigen::Map<const Eigen::VectorXd>(y.data(), rows);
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

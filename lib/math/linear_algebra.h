#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/index.h"

// Eigen's factorisations behind plain row-major arrays, so that it is compiled once.
namespace iclab {

// Solves a x = b in place for a positive definite a [n, n], which becomes its Cholesky factor.
// b is [n] or [columns, n]. Returns log det a, or null if a is not positive definite.
std::optional<double> solve_positive_definite(std::span<double> a, Index n, std::span<double> b);

// The shortest w that minimises |x w - y|, for x [y.size(), cols]. Where x holds float32 values,
// columns that are independent only through their rounding count as dependent.
std::vector<double> minimum_norm_solution(const double* x, Index cols, std::span<const double> y);

struct Spectrum {
  std::vector<double> values;   // ascending
  std::vector<double> vectors;  // one per row
};
Spectrum symmetric_spectrum(std::span<const double> a, Index n);
// Descending, of a [rows, a.size() / rows].
std::vector<double> singular_values(std::span<const double> a, Index rows);
double largest_eigenvalue(std::span<const double> a, Index n);

}  // namespace iclab

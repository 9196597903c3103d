#include "papers/counting/token_vectors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/memory.h"
#include "math/random.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

void normalise(TokenVectors& v) {
  for (Index t = 0; t < v.count; ++t) {
    double* row = &v.at(t, 0);
    kernels<double>().scale(v.dim, 1 / std::sqrt(kernels<double>().dot(v.dim, row, row)), row);
  }
}

// Regular simplices in orthogonal subspaces. One of s vertices takes s - 1 dimensions and has the
// overlap -1 / (s - 1), so they are as few and as equal as the dimensions allow.
void fill_simplices(TokenVectors& v) {
  const Index simplices = std::max<Index>(1, v.count - v.dim);
  for (Index s = 0; s < simplices; ++s) {
    const Index first = v.count * s / simplices;
    const Index size = v.count * (s + 1) / simplices - first;
    for (Index axis = 1; axis < size; ++axis) {  // Helmert's basis
      const auto j = static_cast<double>(axis);
      for (Index i = 0; i <= axis; ++i)
        v.at(first + i, first - s + axis - 1) = (i < axis ? 1 : -j) / std::sqrt(j * (j + 1));
    }
  }
}

// The n axes and the rows of an n x n Hadamard matrix, with overlaps of 0 and +-1 / sqrt(n).
void fill_hadamard(TokenVectors& v) {
  const auto n = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(v.dim)));
  for (Index t = 0; t < v.count; ++t) {
    for (Index j = 0; j < n; ++j) {
      const int sign = std::popcount(static_cast<std::uint64_t>((t - n) & j)) % 2 == 0 ? 1 : -1;
      v.at(t, j) = t >= n ? sign : static_cast<int>(t == j);
    }
  }
}

// Descends on the q-norm of the overlaps for a growing q, which tends to their largest.
void lower_coherence(TokenVectors& v) {
  constexpr Index kStepsForEachNorm = 500;
  std::vector<double> momentum(v.entries.size());
  std::vector<double> slope(v.entries.size());
  for (int squarings = 2; squarings <= 10; squarings += 2) {  // q = 4, 16, .., 1024
    for (Index step = 0; step < kStepsForEachNorm; ++step) {
      std::vector<double> weights = v.gram();
      for (Index t = 0; t < v.count; ++t) weights[t * (v.count + 1)] = 0;
      const double mu = std::abs(std::ranges::max(weights, {}, [](double g) { return g * g; }));
      if (mu == 0) return;
      double total = 0;
      for (double& g : weights) {  // becomes (g / mu)^(q - 1)
        double power = g / mu;
        g = power;
        for (int i = 1; i < squarings; ++i) g *= power = std::abs(power) < 1e-4 ? 0 : power * power;
        total += std::abs(g);
      }
      kernels<double>().gemm({v.count,
                              v.dim,
                              v.count,
                              {weights.data(), v.count},
                              {v.entries.data(), v.dim},
                              {slope.data(), v.dim}});
      // The q-norm's curvature grows as q / mu, and the step shrinks to match.
      const double rate = mu * static_cast<double>(v.count) / total / (1 << squarings) / 4;
      for (Index t = 0; t < v.count; ++t) {
        const double along = kernels<double>().dot(v.dim, &slope[t * v.dim], &v.at(t, 0));
        for (Index i = t * v.dim; i < (t + 1) * v.dim; ++i) {
          momentum[i] = 0.95 * momentum[i] + rate * (slope[i] - along * v.entries[i]);
          v.entries[i] -= momentum[i];
        }
      }
      normalise(v);
    }
  }
}

void search(TokenVectors& best, const std::function<bool(const Overlaps&)>& suffices) {
  const Index starts = std::clamp<Index>((Index{1} << 14) / best.count / best.count, 1, 16);
  double least = HUGE_VAL;
  std::vector<float> normals(best.entries.size());
  for (Index start = 0; start < starts; ++start) {
    kernels<float>().random_normals(random_streams(0, Purpose::weights, start), std::ssize(normals),
                                    normals.data());
    TokenVectors trial{best.count, best.dim, {normals.begin(), normals.end()}};
    normalise(trial);
    lower_coherence(trial);
    const Overlaps overlaps = trial.overlaps();
    if (!suffices(overlaps) && overlaps.coherence() >= least) continue;
    least = overlaps.coherence();
    best = trial;
    if (suffices(overlaps)) return;
  }
}

}  // namespace

std::vector<double> TokenVectors::gram() const {
  std::vector<double> products(count * count);
  const Strided<const double> rows{entries.data(), dim};
  kernels<double>().gemm({count, count, dim, rows, rows.transposed(), {products.data(), count}});
  return products;
}

Overlaps TokenVectors::overlaps() const {
  if (count < 2) return {};
  const std::vector<double> products = gram();
  Overlaps range{HUGE_VAL, -HUGE_VAL};
  for (Index t = 0; t < count; ++t) {
    for (Index s = 0; s < t; ++s) {
      const double lengths = std::sqrt(products[t * (count + 1)] * products[s * (count + 1)]);
      const double cosine = lengths > 0 ? products[t * count + s] / lengths : 0;
      range = {std::min(range.least, cosine), std::max(range.most, cosine)};
    }
  }
  return range;
}

void require_room_for_overlaps(Index count) {
  require_memory(sizeof(double) * std::pow(count, 2), "comparing all tokens",
                 "use a smaller alphabet");
}

double welch_bound(Index count, Index dim) {
  if (count <= dim || dim == 0) return 0;
  return std::sqrt(static_cast<double>(count - dim) / static_cast<double>(dim * (count - 1)));
}

double welch_dimension(Index count, double mu) {
  return static_cast<double>(count) / (1 + mu * mu * static_cast<double>(count - 1));
}

Index least_dimension(VectorKind kind, Index count) {
  const auto half = static_cast<std::uint64_t>(ceil_div(count, 2));
  switch (kind) {
    case VectorKind::orthonormal:
      return count;
    case VectorKind::simplices:
      return static_cast<Index>(half);
    case VectorKind::hadamard:
      return static_cast<Index>(std::bit_ceil(half));
    case VectorKind::binary:
      return static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(count)));
    case VectorKind::circle:
      return count <= 2 ? 1 : 2;
    case VectorKind::quarter_circle:
      return 2;
    case VectorKind::search:
      break;
  }
  return 1;
}

TokenVectors make_vectors(VectorKind kind, Index count, Index dim,
                          const std::function<bool(const Overlaps&)>& suffices) {
  TokenVectors v{count, dim, std::vector<double>(count * dim)};
  if (count == 1) kind = VectorKind::orthonormal;
  if (kind == VectorKind::simplices) fill_simplices(v);
  if (kind == VectorKind::hadamard) fill_hadamard(v);
  if (kind == VectorKind::search) search(v, suffices);
  for (Index t = 0; t < count; ++t) {
    const double share = static_cast<double>(t) / static_cast<double>(count);
    if (kind == VectorKind::orthonormal) {
      v.at(t, t) = 1;
    } else if (kind == VectorKind::binary) {
      for (Index j = 0; j < least_dimension(kind, count); ++j)
        v.at(t, j) = static_cast<double>((t + 1) >> j & 1);
    } else if (kind == VectorKind::circle) {
      v.at(t, 0) = std::cos(2 * std::numbers::pi * share);
      if (dim > 1) v.at(t, 1) = std::sin(2 * std::numbers::pi * share);
    } else if (kind == VectorKind::quarter_circle) {
      v.at(t, 0) = std::sqrt(share);
      v.at(t, 1) = std::sqrt(1 - share);
    }
  }
  normalise(v);
  return v;
}

}  // namespace iclab

#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "core/index.h"

// Sets of unit vectors with small overlaps, one for each token.
namespace iclab {

enum class VectorKind { orthonormal, simplices, hadamard, search, binary, circle, quarter_circle };
inline std::vector<std::string> names_of(VectorKind /*unused*/) {
  return {"orthonormal", "simplices", "hadamard", "search", "binary", "circle", "quarter-circle"};
}

// The range of the cosines between different vectors; 0..0 if there is only one.
struct Overlaps {
  double least = 0;
  double most = 0;

  double coherence() const { return std::max(most, -least); }
};

struct TokenVectors {
  Index count = 0;
  Index dim = 0;
  std::vector<double> entries{};  // [count, dim]

  double& at(Index token, Index j) { return entries[token * dim + j]; }
  double at(Index token, Index j) const { return entries[token * dim + j]; }
  std::vector<double> gram() const;  // [count, count]
  Overlaps overlaps() const;
};

// Refuses so many vectors that their Gram matrix would not fit.
void require_room_for_overlaps(Index count);

// No `count` unit vectors in `dim` dimensions have a lower coherence.
double welch_bound(Index count, Index dim);
// By the Welch bound, `count` vectors of a coherence below mu need more dimensions than this.
double welch_dimension(Index count, double mu);

// The fewest dimensions in which `count` vectors of this kind exist.
Index least_dimension(VectorKind kind, Index count);

// In `dim` >= least_dimension. A search starts again, a few times, until `suffices`.
TokenVectors make_vectors(VectorKind kind, Index count, Index dim,
                          const std::function<bool(const Overlaps&)>& suffices);

inline constexpr Index kMostSearchedVectors = 512;

}  // namespace iclab

#pragma once

#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "backend/cpu/attention.h"
#include "backend/cpu/rows.h"

// Scores from positive random features; op::FeatureMap has the formula.
namespace iclab::cpu {

// An overlap below this has lost digits to underflow, and is taken from the logarithms instead.
template <class T>
T smallest_overlap() {
  return std::sqrt(std::numeric_limits<T>::min());
}

// Vectors go through all their steps this many at a time, while their features are in the cache.
inline constexpr Index kFeatureRows = Index{4} * kTileRows;

// `directions` [size, features] is omega transposed.
template <class T>
void fill_feature_map(const Cpu<T>& cpu, const op::FeatureScores& o, const op::FeatureMap& phi,
                      const T* directions) {
  const Index m = o.features;
  const Index vectors = phi.tokens * phi.heads;
  const auto scale = static_cast<T>(o.scale);
  const T log_count = std::log(static_cast<T>(m));
  for (Index first = 0; first < vectors; first += kFeatureRows) {
    const Index rows = std::min(kFeatureRows, vectors - first);
    const T* const x = cpu(phi.x) + first * o.size;
    T* const log_shares = cpu(phi.log_shares) + first * m;
    T* const offset = cpu(phi.offset) + first;
    cpu.math.gemm({.m = rows,
                   .n = m,
                   .k = o.size,
                   .a = {x, o.size},
                   .b = {directions, m},
                   .c = {log_shares, m},
                   .scale = std::sqrt(scale)});
    cpu.math.softmax({rows, m}, log_shares, cpu(phi.shares) + first * m, offset);
    for (Index i = 0; i < rows; ++i) {
      const T log_sum = offset[i];
      for (T& log_share : std::span(log_shares + i * m, m)) log_share -= log_sum;
      offset[i] -= (scale * cpu.math.dot(o.size, x + i * o.size, x + i * o.size) + log_count) / 2;
    }
  }
}

// The row of a map that a head of the scores reads for a token.
inline Index vector_of(const op::FeatureScores& o, const op::FeatureMap& phi, Index token,
                       Index head) {
  return token * phi.heads + head * phi.heads / o.shape.heads;
}

// Calls visit(offset in the scores, row of q's map, row of k's map).
template <class T, class Visit>
void for_pairs(const Cpu<T>& cpu, const op::FeatureScores& o, const Visit& visit) {
  Index row = 0;
  for (const Segment& p : cpu(o.shape.prompts)) {
    for (Index i = 0; i < o.shape.heads * p.queries; ++i, ++row) {
      const Index head = i / p.queries;
      const Index query = vector_of(o, o.q, p.first_query + i % p.queries, head);
      const Index key = vector_of(o, o.k, p.first_key, head);
      for (Index j = 0; j < p.keys; ++j)
        visit(row * o.shape.score_width + j, query, key + j * o.k.heads);
    }
  }
}

// The log of one overlap. The first half of `terms` receives each feature's share of it.
template <class T>
T log_overlap(const Cpu<T>& cpu, Index m, const T* log_shares, const T* other_log_shares,
              T* terms) {
  T log_sum = 0;
  cpu.math.add(m, log_shares, other_log_shares, terms + m);
  cpu.math.softmax({1, m}, terms + m, terms, &log_sum);
  return log_sum;
}

template <class T>
void run(const Cpu<T>& cpu, const op::FeatureScores& o) {
  std::vector<T> directions(o.size * o.features);
  const T* const omega = cpu(o.omega);
  for (Index j = 0; j < o.size; ++j) {
    for (Index r = 0; r < o.features; ++r) directions[j * o.features + r] = omega[r * o.size + j];
  }
  for (const op::FeatureMap& phi : {o.q, o.k}) fill_feature_map(cpu, o, phi, directions.data());
  run(cpu, op::DotScores{.shape = o.shape,
                         .size = o.features,
                         .q = {o.q.shares, o.q.heads * o.features},
                         .k = {o.k.shares, o.k.heads * o.features, o.shape.heads / o.k.heads},
                         .scores = o.overlaps});
  std::vector<T> terms(2 * o.features);
  const T* const overlaps = cpu(o.overlaps);
  const T smallest = smallest_overlap<T>();
  for_pairs(cpu, o, [&](Index at, Index i, Index j) {
    cpu(o.scores)[at] = cpu(o.q.offset)[i] + cpu(o.k.offset)[j] +
                        (overlaps[at] > smallest
                             ? std::log(overlaps[at])
                             : log_overlap(cpu, o.features, cpu(o.q.log_shares) + i * o.features,
                                           cpu(o.k.log_shares) + j * o.features, terms.data()));
  });
}

// The queries or the keys of one prompt and head.
template <class T>
struct FeatureRows {
  Index count;
  Strided<const T> x, log_shares, shares;
  Strided<T> dx;  // absent if it is not wanted
};

template <class T>
FeatureRows<T> feature_rows(const Cpu<T>& cpu, const op::FeatureScores& o,
                            const op::FeatureMap& phi, Output dx, Index first, Index count) {
  const auto rows = [&]<class U>(U* data, Index size) {
    return Strided<U>{data + first * size, phi.heads * size};
  };
  return {count, rows(cpu(phi.x), o.size), rows(cpu(phi.log_shares), o.features),
          rows(cpu(phi.shares), o.features), dx ? rows(cpu(dx), o.size) : Strided<T>{}};
}

// Adds to own.dx. A pair of an own row and an other one has its gradient in `doverlaps`, or, if the
// overlap underflowed, in `dscores`; both are [own, other].
template <class T>
void add_input_gradient(const Cpu<T>& cpu, const op::FeatureScores& o, const FeatureRows<T>& own,
                        const FeatureRows<T>& other, Strided<const T> doverlaps,
                        Strided<const T> dscores, AlignedVector<T>& scratch) {
  if (own.dx.data == nullptr) return;
  const Index m = o.features;
  const auto scale = static_cast<T>(o.scale);
  scratch.resize((2 + std::min(kFeatureRows, std::max(own.count, other.count))) * m);
  T* const terms = scratch.data();
  T* const work = terms + 2 * m;
  for (Index first = 0; first < own.count; first += kFeatureRows) {
    const Index rows = std::min(kFeatureRows, own.count - first);
    // The gradients by the shares, which become those by omega.u.
    cpu.math.gemm({.m = rows,
                   .n = m,
                   .k = other.count,
                   .a = doverlaps.from(first, 0),
                   .b = other.shares,
                   .c = {work, m}});
    for (Index i = first; i < first + rows; ++i) {
      T* const grad = work + (i - first) * m;
      // The sum of the gradients by omega.u is the gradient by -|u|^2 / 2.
      T total = cpu.math.dot(m, own.shares.from(i, 0).data, grad);
      cpu.math.multiply(m, own.shares.from(i, 0).data, grad);
      for (Index j = 0; j < other.count; ++j) {
        const T dscore = *dscores.from(i, j).data;
        if (dscore == 0) continue;
        log_overlap(cpu, m, own.log_shares.from(i, 0).data, other.log_shares.from(j, 0).data,
                    terms);
        cpu.math.add_scaled(m, dscore, terms, grad);
        total += dscore;
      }
      cpu.math.add_scaled(o.size, -scale * total, own.x.from(i, 0).data, own.dx.from(i, 0).data);
    }
    cpu.math.gemm({.m = rows,
                   .n = o.size,
                   .k = m,
                   .a = {work, m},
                   .b = {cpu(o.omega), o.size},
                   .c = own.dx.from(first, 0),
                   .addend = own.dx.from(first, 0),
                   .scale = std::sqrt(scale)});
  }
}

template <class T>
void run(const Cpu<T>& cpu, const op::FeatureScoresBackward& o) {
  const op::FeatureScores& f = o.forward;
  T* const overlaps = cpu(f.overlaps);
  T* const dscores = cpu(o.dscores);
  // Each overlap becomes its gradient. A score keeps its gradient only where the overlap
  // underflowed.
  const T smallest = smallest_overlap<T>();
  for_pairs(cpu, f, [&](Index at, Index /*query*/, Index /*key*/) {
    overlaps[at] = overlaps[at] > smallest ? std::exchange(dscores[at], 0) / overlaps[at] : 0;
  });

  AlignedVector<T> scratch;
  for (const Segment& p : cpu(f.shape.prompts)) {
    for (Index head = 0; head < f.shape.heads; ++head) {
      const auto q =
          feature_rows(cpu, f, f.q, o.dq, vector_of(f, f.q, p.first_query, head), p.queries);
      const auto k = feature_rows(cpu, f, f.k, o.dk, vector_of(f, f.k, p.first_key, head), p.keys);
      const Strided<const T> by_overlap = score_rows(f.shape, overlaps, p, head);
      const Strided<const T> by_score = score_rows(f.shape, dscores, p, head);
      add_input_gradient(cpu, f, q, k, by_overlap, by_score, scratch);
      add_input_gradient(cpu, f, k, q, by_overlap.transposed(), by_score.transposed(), scratch);
    }
  }
}

}  // namespace iclab::cpu

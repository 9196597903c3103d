// With u = sqrt(scale) x and m features, phi(x)_r = exp(omega_r.u - |u|^2 / 2) / sqrt(m). It is
// held as exp(offset) times shares that sum to 1, so that nothing overflows.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "autodiff/attention_ops.h"

namespace iclab {
namespace feature_space {

// phi of every head's vector in x. The arrays have a row for each token and head.
template <class T>
struct Lifted {
  Var<T> x;
  Index heads, features;
  T* log_shares;
  T* shares;
  T* offset;
  T* grad = nullptr;  // by the shares, and later by omega.u

  Index rows() const { return x->rows * heads; }
  Index row_of(Index token, Index head) const { return token * heads + (heads == 1 ? 0 : head); }
  Strided<T> of_prompt(T* data, Index first_token) const {
    return AttentionShape().head_rows(data, heads * features, first_token, features);
  }
};

template <class T>
Lifted<T> lift(Tape<T>& tape, Var<T> x, Var<T> omega, T scale) {
  const Index size = omega->cols;
  const Index m = omega->rows;
  const Index rows = x->size() / size;
  const auto room = [&](Index count) { return tape.arena().template array<T>(count).data(); };
  const Lifted<T> phi{x, x->cols / size, m, room(rows * m), room(rows * m), room(rows)};
  kernels<T>().gemm({rows,
                     m,
                     size,
                     {x->value, size},
                     omega->values().transposed(),
                     {phi.log_shares, m},
                     {},
                     std::sqrt(scale)});
  kernels<T>().softmax({rows, m}, phi.log_shares, phi.shares, phi.offset);
  for (Index i = 0; i < rows; ++i) {
    for (Index r = 0; r < m; ++r) phi.log_shares[i * m + r] -= phi.offset[i];
    const T* vector = x->value + i * size;
    phi.offset[i] -=
        (scale * kernels<T>().dot(size, vector, vector) + std::log(static_cast<T>(m))) / 2;
  }
  return phi;
}

// Takes the gradient by omega.u on to x. Its sum over the features is that by -|u|^2 / 2.
template <class T>
void lower(Tape<T>& tape, const Lifted<T>& phi, Var<T> omega, T scale) {
  if (!phi.x->needs_grad) return;
  const Index size = omega->cols;
  const Index m = phi.features;
  const Strided<T> dx{tape.grad(phi.x), size};
  kernels<T>().gemm(
      {phi.rows(), size, m, {phi.grad, m}, omega->values(), dx, dx, std::sqrt(scale)});
  for (Index i = 0; i < phi.rows(); ++i) {
    const T total = std::reduce(phi.grad + i * m, phi.grad + (i + 1) * m);
    kernels<T>().add_scaled(size, -scale * total, phi.x->value + i * size, dx.data + i * size);
  }
}

// Calls visit(place among the scores, row of q, row of k).
template <class T, class Visit>
void for_pairs(const AttentionShape& shape, const Lifted<T>& q, const Lifted<T>& k,
               const Visit& visit) {
  Index row = 0;
  for (const Segment& p : shape.prompts) {
    for (Index i = 0; i < shape.heads * p.queries; ++i, ++row) {
      const Index head = i / p.queries;
      const Index query = q.row_of(p.first_query + i % p.queries, head);
      for (Index j = 0; j < p.keys; ++j)
        visit(row * shape.score_width + j, query, k.row_of(p.first_key + j, head));
    }
  }
}

// The log of the shares' dot product, for pairs where the product itself underflows. `terms`
// receives each feature's part of it.
template <class T>
T log_overlap(const Lifted<T>& q, Index query, const Lifted<T>& k, Index key, T* terms) {
  const Index m = q.features;
  T log_sum = 0;
  kernels<T>().add(m, q.log_shares + query * m, k.log_shares + key * m, terms + m);
  kernels<T>().softmax({1, m}, terms + m, terms, &log_sum);
  return log_sum;
}

}  // namespace feature_space

template <class T>
Var<T> feature_scores(Tape<T>& tape, const AttentionShape& shape, Var<T> q, Var<T> k, Var<T> omega,
                      T scale) {
  using namespace feature_space;
  const T tiny = std::sqrt(std::numeric_limits<T>::min());
  const Index m = omega->rows;
  const Lifted<T> queries = lift(tape, q, omega, scale);
  const Lifted<T> keys = lift(tape, k, omega, scale);
  const auto shares = [&](const Lifted<T>& phi) {
    return tape.leaf(phi.x->rows, phi.heads * m, phi.shares);
  };
  T* const overlaps = dot_scores<T>(tape, shape, shares(queries), shares(keys), m, 1)->value;
  T* const terms = tape.arena().template array<T>(2 * m).data();
  const Var<T> scores = tape.result(shape.heads * q->rows, shape.score_width, {q, k});
  for_pairs(shape, queries, keys, [&](Index at, Index i, Index j) {
    scores->value[at] =
        queries.offset[i] + keys.offset[j] +
        (overlaps[at] > tiny ? std::log(overlaps[at]) : log_overlap(queries, i, keys, j, terms));
  });

  tape.on_backward(scores, [=, &tape] {
    Lifted<T> dq = queries;
    Lifted<T> dk = keys;
    for (Lifted<T>* phi : {&dq, &dk}) {
      phi->grad = tape.arena().template array<T>(phi->rows() * m).data();
      std::fill_n(phi->grad, phi->rows() * m, T{0});
    }
    // Each overlap becomes its gradient. The gradient of a score is kept only where that
    // underflowed.
    for_pairs(shape, dq, dk, [&](Index at, Index /*query*/, Index /*key*/) {
      overlaps[at] = overlaps[at] > tiny ? std::exchange(scores->grad[at], 0) / overlaps[at] : 0;
    });
    for (const Segment& p : shape.prompts) {
      const auto by_overlap = shape.score_rows(overlaps, p);
      const auto to_q = dq.of_prompt(dq.grad, p.first_query);
      const auto to_k = dk.of_prompt(dk.grad, p.first_key);
      kernels<T>().gemm({p.queries, m, p.keys, by_overlap, dk.of_prompt(dk.shares, p.first_key),
                         to_q, to_q, 1, shape.heads});
      kernels<T>().gemm({p.keys, m, p.queries, by_overlap.transposed(),
                         dq.of_prompt(dq.shares, p.first_query), to_k, to_k, 1, shape.heads});
    }
    for (const Lifted<T>& phi : {dq, dk})
      kernels<T>().multiply(phi.rows() * m, phi.shares, phi.grad);
    for_pairs(shape, dq, dk, [&](Index at, Index i, Index j) {
      if (scores->grad[at] == 0) return;
      log_overlap(dq, i, dk, j, terms);
      kernels<T>().add_scaled(m, scores->grad[at], terms, dq.grad + i * m);
      kernels<T>().add_scaled(m, scores->grad[at], terms, dk.grad + j * m);
    });
    for (const Lifted<T>& phi : {dq, dk}) lower(tape, phi, omega, scale);
  });
  return scores;
}

ICLAB_FOR_BOTH_TYPES(feature_scores);

}  // namespace iclab

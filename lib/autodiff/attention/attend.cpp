// A strip of queries at a time goes from scores to mixed values while it is in the cache, and stops
// at the last key that it sees. Under a causal mask that is half of the work.
#include <algorithm>
#include <functional>

#include "autodiff/attention_ops.h"

namespace iclab {
namespace strips {

// Some queries of one prompt, in one head. A short prompt is one strip, with all its heads.
struct Strip {
  Index first_head, heads;
  Index first_query, queries;  // rows of q
  Index first_key, keys;       // rows of k and v
  Index first_score;           // its first row of scores
  Index width;                 // of those rows
};

template <class T>
struct Attender {
  AttentionShape shape;
  Attending<T> how;
  Var<T> q, k, v, z;
  T* patterns;  // null where no gradient needs them

  // Calls visit(strip, its keys' columns of `transposed`, two arrays of its size) for a prompt.
  template <class Visit>
  void for_strips(const Segment& p, Var<T> transposed, Index size, const Visit& visit) const {
    constexpr Index kMostQueries = Index{8} * kTileRows;
    constexpr Index kPadding = kAlignment / sizeof(T);
    const Index heads = p.queries <= kMostQueries ? shape.heads : 1;
    const Index even_share = ceil_div(p.queries, ceil_div(p.queries, kMostQueries));
    const Index queries = std::min(p.queries, round_up(even_share, kTileRows));
    const Index stride = round_up(p.keys, kPadding);
    const Index scores = round_up(heads * queries * shape.score_width, kPadding);
    thread_local AlignedVector<T> scratch;
    scratch.resize(std::max(std::ssize(scratch), 2 * scores + size * stride));
    T* const copy = scratch.data() + 2 * scores;
    for (Index head = 0; head < shape.heads; head += heads) {
      Strip s{head, heads, 0, 0, p.first_key, 0, 0, 0};
      Strided<const T> columns = key_rows(s, transposed, transposed->value, size).transposed();
      if (queries < p.queries) {  // once for all strips, and not in each product
        thread_local std::vector<const T*> rows;
        rows.resize(p.keys);
        for (Index i = 0; i < p.keys; ++i) rows[i] = columns.from(0, i).data;
        kernels<T>().transpose(p.keys, size, rows.data(), copy, stride);
        columns = {copy, stride};
      }
      for (Index first = 0; first < p.queries; first += queries) {
        s.first_query = p.first_query + first;
        s.queries = std::min(queries, p.queries - first);
        s.first_score = shape.heads * p.first_query + head * p.queries + first;
        s.keys =
            *std::max_element(how.visible + s.first_score, how.visible + s.first_score + s.queries);
        s.width = std::min(shape.score_width, round_up(s.keys, kPadding));
        visit(s, columns, scratch.data(), scratch.data() + scores);
      }
    }
  }

  Strided<T> rows_of(const Strip& s, Var<T> x, T* data, Index first_row, Index size) const {
    Strided<T> rows = shape.head_rows(data, x->cols, first_row, size);
    rows.data += s.first_head * rows.batch;
    return rows;
  }
  Strided<T> query_rows(const Strip& s, Var<T> x, T* data, Index size) const {
    return rows_of(s, x, data, s.first_query, size);
  }
  Strided<T> key_rows(const Strip& s, Var<T> x, T* data, Index size) const {
    return rows_of(s, x, data, s.first_key, size);
  }
  static Strided<T> score_rows(const Strip& s, T* data) {
    return {data, s.width, 1, s.queries * s.width};
  }
  MaskedRows masked(const Strip& s) const {
    return {s.heads * s.queries, s.width, how.visible + s.first_score};
  }
  T* kept_pattern(const Strip& s) const { return patterns + s.first_score * shape.score_width; }

  // Whether the pattern is just a multiple of the scores, which their product can make.
  bool is_uniform(const Strip& s) const {
    if (how.row_scale == nullptr) return false;
    for (Index r = s.first_score; r < s.first_score + s.queries; ++r) {
      if (how.visible[r] != s.keys || how.row_scale[r] != how.row_scale[s.first_score])
        return false;
    }
    return true;
  }

  void forward(const Strip& s, Strided<const T> key_columns, T* scores, T* pattern) const {
    const Kernels<T>& math = kernels<T>();
    const bool uniform = is_uniform(s);
    if (patterns != nullptr) pattern = kept_pattern(s);
    math.gemm({s.queries,
               s.keys,
               how.key_size,
               query_rows(s, q, q->value, how.key_size),
               key_columns,
               score_rows(s, uniform ? pattern : scores),
               {},
               how.scale * (uniform ? how.row_scale[s.first_score] : 1),
               s.heads});
    if (how.row_scale == nullptr) {
      math.softmax(masked(s), scores, pattern, nullptr);
    } else if (!uniform) {
      math.scale_rows(masked(s), how.row_scale + s.first_score, scores, pattern, false);
    }
    math.gemm({s.queries,
               how.value_size,
               s.keys,
               score_rows(s, pattern),
               key_rows(s, v, v->value, how.value_size),
               query_rows(s, z, z->value, how.value_size),
               {},
               1,
               s.heads});
  }

  void backward(const Strip& s, Strided<const T> value_columns, T* dpattern, T* dscores) const {
    const Kernels<T>& math = kernels<T>();
    const bool uniform = is_uniform(s);
    const auto dz = query_rows(s, z, z->grad, how.value_size);
    const auto dv = key_rows(s, v, v->grad, how.value_size);
    math.gemm({s.keys, how.value_size, s.queries, score_rows(s, kept_pattern(s)).transposed(), dz,
               dv, dv, 1, s.heads});
    math.gemm({s.queries,
               s.keys,
               how.value_size,
               dz,
               value_columns,
               score_rows(s, uniform ? dscores : dpattern),
               {},
               uniform ? how.row_scale[s.first_score] : 1,
               s.heads});
    if (how.row_scale == nullptr) {
      std::fill_n(dscores, s.heads * s.queries * s.width, T{0});
      math.softmax_backward(masked(s), kept_pattern(s), dpattern, dscores);
    } else if (!uniform) {
      math.scale_rows(masked(s), how.row_scale + s.first_score, dpattern, dscores, false);
    }
    const auto dq = query_rows(s, q, q->grad, how.key_size);
    const auto dk = key_rows(s, k, k->grad, how.key_size);
    math.gemm({s.queries, how.key_size, s.keys, score_rows(s, dscores),
               key_rows(s, k, k->value, how.key_size), dq, dq, how.scale, s.heads});
    math.gemm({s.keys, how.key_size, s.queries, score_rows(s, dscores).transposed(),
               query_rows(s, q, q->value, how.key_size), dk, dk, how.scale, s.heads});
  }
};

}  // namespace strips

template <class T>
Var<T> attend(Tape<T>& tape, const AttentionShape& shape, const Attending<T>& how, Var<T> q,
              Var<T> k, Var<T> v) {
  using strips::Attender;
  const Var<T> z = tape.result(q->rows, shape.heads * how.value_size, {q, k, v});
  const Index kept = z->needs_grad ? shape.heads * q->rows * shape.score_width : 0;
  const Attender<T> attender{
      shape, how, q, k, v, z, kept > 0 ? tape.arena().template array<T>(kept).data() : nullptr};
  shape.for_prompts(tape, [&](const Segment& p) {
    attender.for_strips(p, k, how.key_size, std::bind_front(&Attender<T>::forward, &attender));
  });

  // An input that needs no gradient gets one in the arena, which nothing reads.
  tape.on_backward(z, [=, &tape] {
    for (const Var<T> input : {q, k, v}) {
      tape.fetch(input);
      tape.grad(input);
    }
    tape.fetch(attender.patterns, kept);
    shape.for_prompts(tape, [&](const Segment& p) {
      attender.for_strips(p, v, how.value_size, std::bind_front(&Attender<T>::backward, &attender));
    });
  });
  return z;
}

ICLAB_FOR_BOTH_TYPES(attend);

}  // namespace iclab

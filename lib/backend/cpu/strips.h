#pragma once

#include <functional>

#include "backend/cpu/attention.h"
#include "core/memory.h"

// Attention in one operation. A strip of queries at a time goes from scores to mixed values while
// it is in the cache, and stops at the last key that it sees. A causal mask then costs half the
// work.
namespace iclab::cpu {

// Some queries of one prompt, in one head. A short prompt is one strip, with all its heads.
struct Strip {
  Index first_head = 0, heads = 0;
  Index first_query = 0, queries = 0;  // rows of q
  Index first_key = 0, keys = 0;       // rows of k and v
  Index first_score = 0;               // its first row of scores
  Index width = 0;                     // of those rows
};

// Queries, keys, values or their gradients.
template <class T>
struct HeadMatrix {
  T* data;
  Index cols;
  Index size;

  Strided<T> rows(const Strip& s, Index first_row) const {
    Strided<T> result = head_rows(data, cols, first_row, size);
    result.data += s.first_head * result.batch;
    return result;
  }
  Strided<T> at_queries(const Strip& s) const { return rows(s, s.first_query); }
  Strided<T> at_keys(const Strip& s) const { return rows(s, s.first_key); }
};

template <class T>
class StripAttention {
 public:
  struct Gradients {
    HeadMatrix<const T> z;
    HeadMatrix<T> q, k, v;
  };

  StripAttention(const Cpu<T>& cpu, const op::Attend& o)
      : math_(cpu.math),
        shape_(o.shape),
        scale_(static_cast<T>(o.options.scale)),
        visible_(cpu(o.options.visible)),
        row_scale_(cpu(o.options.row_scale)),
        q_{cpu(o.q.data), o.q.cols, o.options.key_size},
        k_{cpu(o.k.data), o.k.cols, o.options.key_size},
        v_{cpu(o.v.data), o.v.cols, o.options.value_size},
        z_{cpu(o.z), o.shape.heads * o.options.value_size, o.options.value_size},
        patterns_(cpu(o.saved)) {}

  void forward(const Segment& prompt) const {
    for_strips(prompt, k_, std::bind_front(&StripAttention::forward_strip, this));
  }
  void backward(const Segment& prompt, const Gradients& d) const {
    for_strips(prompt, v_, std::bind_front(&StripAttention::backward_strip, this, std::cref(d)));
  }

 private:
  // Calls visit(strip, its keys' rows of x as columns, two arrays as large as its scores).
  template <class Visit>
  void for_strips(const Segment& p, const HeadMatrix<const T>& x, const Visit& visit) const {
    constexpr Index kMostQueries = Index{8} * kTileRows;
    constexpr Index kPadding = kAlignment / sizeof(T);
    const Index heads = p.queries <= kMostQueries ? shape_.heads : 1;
    const Index even_share = ceil_div(p.queries, ceil_div(p.queries, kMostQueries));
    const Index queries = std::min(p.queries, round_up(even_share, kTileRows));
    const Index stride = round_up(p.keys, kPadding);
    const Index scores = round_up(heads * queries * shape_.score_width, kPadding);
    thread_local AlignedVector<T> scratch;
    scratch.resize(std::max(std::ssize(scratch), 2 * scores + x.size * stride));
    T* const copy = scratch.data() + 2 * scores;
    for (Index head = 0; head < shape_.heads; head += heads) {
      Strip s{.first_head = head, .heads = heads, .first_key = p.first_key};
      Strided<const T> columns = x.at_keys(s).transposed();
      if (queries < p.queries) {  // transposed once for all strips, and not in each product
        thread_local std::vector<const T*> rows;
        rows.resize(p.keys);
        for (Index i = 0; i < p.keys; ++i) rows[i] = columns.from(0, i).data;
        math_.transpose(p.keys, x.size, rows.data(), copy, stride);
        columns = {copy, stride};
      }
      for (Index first = 0; first < p.queries; first += queries) {
        s.first_query = p.first_query + first;
        s.queries = std::min(queries, p.queries - first);
        s.first_score = shape_.heads * p.first_query + head * p.queries + first;
        s.keys = *std::max_element(visible_ + s.first_score, visible_ + s.first_score + s.queries);
        s.width = std::min(shape_.score_width, round_up(s.keys, kPadding));
        visit(s, columns, scratch.data(), scratch.data() + scores);
      }
    }
  }

  static Strided<T> strip_rows(const Strip& s, T* data) {
    return {data, s.width, 1, s.queries * s.width};
  }
  MaskedRows masked(const Strip& s) const {
    return {s.heads * s.queries, s.width, visible_ + s.first_score};
  }
  T* saved_pattern(const Strip& s) const { return patterns_ + s.first_score * shape_.score_width; }

  // Whether the pattern is just a multiple of the scores, which their product can then make.
  bool is_uniform(const Strip& s) const {
    if (row_scale_ == nullptr) return false;
    for (Index r = s.first_score; r < s.first_score + s.queries; ++r) {
      if (visible_[r] != s.keys || row_scale_[r] != row_scale_[s.first_score]) return false;
    }
    return true;
  }

  void forward_strip(const Strip& s, Strided<const T> key_columns, T* scores, T* pattern) const {
    const bool uniform = is_uniform(s);
    if (patterns_ != nullptr) pattern = saved_pattern(s);
    math_.gemm({.m = s.queries,
                .n = s.keys,
                .k = q_.size,
                .a = q_.at_queries(s),
                .b = key_columns,
                .c = strip_rows(s, uniform ? pattern : scores),
                .scale = scale_ * (uniform ? row_scale_[s.first_score] : 1),
                .batch = s.heads});
    if (row_scale_ == nullptr) {
      math_.softmax(masked(s), scores, pattern, nullptr);
    } else if (!uniform) {
      math_.scale_rows(masked(s), row_scale_ + s.first_score, scores, pattern, false);
    }
    math_.gemm({.m = s.queries,
                .n = v_.size,
                .k = s.keys,
                .a = strip_rows(s, pattern),
                .b = v_.at_keys(s),
                .c = z_.at_queries(s),
                .batch = s.heads});
  }

  void backward_strip(const Gradients& d, const Strip& s, Strided<const T> value_columns,
                      T* dpattern, T* dscores) const {
    // sum [rows, size] += scale * a [rows, terms] b
    const auto add_product = [&](Strided<T> sum, Index rows, Index size, Index terms,
                                 Strided<const T> a, Strided<const T> b, T scale) {
      math_.gemm({.m = rows,
                  .n = size,
                  .k = terms,
                  .a = a,
                  .b = b,
                  .c = sum,
                  .addend = sum,
                  .scale = scale,
                  .batch = s.heads});
    };
    const bool uniform = is_uniform(s);
    add_product(d.v.at_keys(s), s.keys, v_.size, s.queries,
                strip_rows(s, saved_pattern(s)).transposed(), d.z.at_queries(s), 1);
    math_.gemm({.m = s.queries,
                .n = s.keys,
                .k = v_.size,
                .a = d.z.at_queries(s),
                .b = value_columns,
                .c = strip_rows(s, uniform ? dscores : dpattern),
                .scale = uniform ? row_scale_[s.first_score] : 1,
                .batch = s.heads});
    if (row_scale_ == nullptr) {
      std::fill_n(dscores, s.heads * s.queries * s.width, T{0});
      math_.softmax_backward(masked(s), saved_pattern(s), dpattern, dscores);
    } else if (!uniform) {
      math_.scale_rows(masked(s), row_scale_ + s.first_score, dpattern, dscores, false);
    }
    const Strided<T> by_score = strip_rows(s, dscores);
    add_product(d.q.at_queries(s), s.queries, q_.size, s.keys, by_score, k_.at_keys(s), scale_);
    add_product(d.k.at_keys(s), s.keys, q_.size, s.queries, by_score.transposed(), q_.at_queries(s),
                scale_);
  }

  const Kernels<T>& math_;
  const AttentionShape& shape_;
  T scale_;
  const std::int32_t* visible_;
  const T* row_scale_;
  HeadMatrix<const T> q_, k_, v_;
  HeadMatrix<T> z_;
  T* patterns_;  // null where no gradient needs them
};

template <class T>
void run(const Cpu<T>& cpu, const op::Attend& o) {
  const StripAttention<T> attention(cpu, o);
  for_prompts(cpu, o.shape, [&](const Segment& prompt) { attention.forward(prompt); });
}

template <class T>
void run(const Cpu<T>& cpu, const op::AttendBackward& o) {
  const op::Attend& f = o.forward;
  const Segment& last = cpu(f.shape.prompts).back();
  cpu.prefetch(f.q.data, f.shape.query_rows * f.q.cols);
  for (const auto& x : {f.k, f.v}) cpu.prefetch(x.data, (last.first_key + last.keys) * x.cols);
  cpu.prefetch(f.saved, f.shape.score_rows() * f.shape.score_width);

  const auto clear = [&](Output dx, Index rows, Index cols, Index size) {
    for (Index r = 0; r < rows; ++r) std::fill_n(cpu(dx) + r * cols, f.shape.heads * size, T{0});
  };
  if (!o.accumulates) {
    clear(o.dq, f.shape.query_rows, f.q.cols, f.options.key_size);
    clear(o.dk, last.first_key + last.keys, f.k.cols, f.options.key_size);
    clear(o.dv, last.first_key + last.keys, f.v.cols, f.options.value_size);
  }

  const StripAttention<T> attention(cpu, f);
  const typename StripAttention<T>::Gradients gradients{
      .z = {cpu(o.dz), f.shape.heads * f.options.value_size, f.options.value_size},
      .q = {cpu(o.dq), f.q.cols, f.options.key_size},
      .k = {cpu(o.dk), f.k.cols, f.options.key_size},
      .v = {cpu(o.dv), f.v.cols, f.options.value_size}};
  for_prompts(cpu, f.shape, [&](const Segment& prompt) { attention.backward(prompt, gradients); });
}

}  // namespace iclab::cpu

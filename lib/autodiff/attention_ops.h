#pragma once

#include <span>

#include "autodiff/ops.h"

// The operations of attention. Queries, keys and values are [rows, heads * size], the rows of all
// prompts packed together; one that is [rows, size] is shared by all heads. Scores and patterns are
// [heads * query rows, score_width], ordered by prompt, head and query.
namespace iclab {

// The rows of one prompt.
struct Segment {
  Index first_query = 0;
  Index queries = 0;
  Index first_key = 0;
  Index keys = 0;
};

struct AttentionShape {
  std::span<const Segment> prompts;
  Index heads = 1;
  Index score_width = 0;  // at least the most keys of a prompt

  Index query_rows() const { return prompts.back().first_query + prompts.back().queries; }

  // Calls work(prompt) for each, on the tape's threads.
  template <class T, class Work>
  void for_prompts(const Tape<T>& tape, const Work& work) const {
    const Index scores = heads * prompts[0].queries * score_width;
    tape.in_parts(std::ssize(prompts), 8 * scores, [&](Index first, Index count) {
      for (const Segment& prompt : prompts.subspan(first, count)) work(prompt);
    });
  }

  // One prompt's part of a matrix, as a batch over heads.
  template <class T>
  Strided<T> head_rows(T* data, Index cols, Index first_row, Index size) const {
    return {data + first_row * cols, cols, 1, cols == size ? 0 : size};
  }
  template <class T>
  Strided<T> score_rows(T* data, const Segment& prompt) const {
    return {data + heads * prompt.first_query * score_width, score_width, 1,
            prompt.queries * score_width};
  }
};

// scale * q k' for each prompt and head. Entries past a prompt's keys are left unset.
template <class T>
Var<T> dot_scores(Tape<T>& tape, const AttentionShape& shape, Var<T> q, Var<T> k, Index size,
                  T scale);

// log phi(q).phi(k), for the positive random features phi of the fixed directions omega
// [features, size]. The mean of phi(q).phi(k) over omega ~ N(0, I) is exp(scale * q.k).
template <class T>
Var<T> feature_scores(Tape<T>& tape, const AttentionShape& shape, Var<T> q, Var<T> k, Var<T> omega,
                      T scale);

// The top-left corner of each head's matrix in `table` [heads * context, context], for each prompt.
template <class T>
Var<T> learned_scores(Tape<T>& tape, const AttentionShape& shape, Var<T> table);

template <class T>
struct TableKey {
  Index id;
  T factor;
  T shift;
};

// For one head whose keys are all the tokens: key.factor * table[query.id, key.id] + key.shift.
template <class T>
Var<T> table_scores(Tape<T>& tape, const AttentionShape& shape, Var<T> table,
                    std::span<const TableKey<T>> tokens);

// Row r keeps its first prefix[r] entries and entry visible[r] - 1. The others become `fill`.
template <class T>
Var<T> hide_scores(Tape<T>& tape, Var<T> scores, const std::int32_t* prefix,
                   const std::int32_t* visible, T fill);

// Over the first visible[r] entries of row r; the rest become 0.
template <class T>
Var<T> softmax_rows(Tape<T>& tape, Var<T> scores, const std::int32_t* visible);
template <class T>
Var<T> scale_rows(Tape<T>& tape, Var<T> scores, const std::int32_t* visible, const T* scale);

// Entries first .. end - 1 of a row are multiplied by `factor`, and then one is shifted.
template <class T>
struct RowEdit {
  Index first = 0;
  Index end = 0;
  T factor = 1;
  Index shifted = 0;
  T shift = 0;
};
template <class T>
Var<T> edit_rows(Tape<T>& tape, Var<T> x, std::span<const RowEdit<T>> edits);

// pattern v for each prompt and head: [query rows, heads * size].
template <class T>
Var<T> mix_values(Tape<T>& tape, const AttentionShape& shape, Var<T> pattern, Var<T> v, Index size);

// How `attend` makes a pattern: row r sees the first visible[r] keys. Its scores are multiplied by
// row_scale[r], or go through softmax if that is null. All heads of a query must agree in both.
template <class T>
struct Attending {
  Index key_size;
  Index value_size;
  T scale;
  const std::int32_t* visible;
  const T* row_scale;
};

// dot_scores, softmax_rows or scale_rows, and mix_values in one.
template <class T>
Var<T> attend(Tape<T>& tape, const AttentionShape& shape, const Attending<T>& how, Var<T> q,
              Var<T> k, Var<T> v);

// For one head whose keys are all the tokens: v + pattern v + bias.
template <class T>
Var<T> skip_and_mix(Tape<T>& tape, const AttentionShape& shape, Var<T> pattern, Var<T> v,
                    Var<T> bias);

// [rows, heads * size] to [rows, size].
template <class T>
Var<T> sum_heads(Tape<T>& tape, Var<T> z, Index heads);

}  // namespace iclab

#pragma once

#include "backend/gpu/kernels/attention.h"

// Scores that are looked up. Backward, a thread collects all the terms of one entry of the table.
namespace iclab::gpu {

struct LearnedScores {
  op::LearnedScores o;
  Index count() const { return score_count(o.shape); }
  template <class T>
  ON_GPU void run(Gpu<T> gpu, Index i) const {
    const ScorePlace place(gpu, o.shape, i);
    if (place.is_padding) return;
    const Index row = place.head * o.context + gpu(o.positions)[place.query];
    gpu(o.scores)[i] = gpu(o.table)[row * o.context + i % o.shape.score_width];
  }
};

struct LearnedScoresBackward {
  op::LearnedScoresBackward o;
  Index count() const { return o.forward.shape.heads * o.forward.context * o.forward.context; }
  template <class T>
  ON_GPU void run(Gpu<T> gpu, Index i) const {
    const op::LearnedScores& f = o.forward;
    const Index key = i % f.context;
    const Index position = i / f.context % f.context;
    const Index head = i / f.context / f.context;
    T sum = 0;
    for (Index query = 0; query < f.shape.query_rows; ++query) {
      if (gpu(f.positions)[query] != position) continue;
      const Segment p = prompt_of_query(gpu(f.shape.prompts), f.shape, query);
      if (key < p.keys)
        sum += gpu(o.dscores)[score_row_of(f.shape, p, head, query) * f.shape.score_width + key];
    }
    gpu(o.dtable)[i] += sum;
  }
};

struct TableScores {
  op::TableScores o;
  Index count() const { return score_count(o.shape); }
  template <class T>
  ON_GPU void run(Gpu<T> gpu, Index i) const {
    const ScorePlace place(gpu, o.shape, i);
    if (place.is_padding) return;
    const T* const terms = gpu(o.factors_and_shifts) + 2 * place.key;
    const T score = gpu(o.table)[gpu(o.ids)[place.query] * o.vocab + gpu(o.ids)[place.key]];
    gpu(o.scores)[i] = terms[0] * score + terms[1];
  }
};

struct TableScoresBackward {
  op::TableScoresBackward o;
  Index count() const { return o.forward.vocab * o.forward.vocab; }
  template <class T>
  ON_GPU void run(Gpu<T> gpu, Index i) const {
    const op::TableScores& f = o.forward;
    const Index query_id = i / f.vocab;
    const Index key_id = i % f.vocab;
    T sum = 0;
    for (Index query = 0; query < f.shape.query_rows; ++query) {
      if (gpu(f.ids)[query] != query_id) continue;
      const Segment p = prompt_of_query(gpu(f.shape.prompts), f.shape, query);
      const T* const dscores = gpu(o.dscores) + query * f.shape.score_width;
      for (Index j = 0; j < p.keys; ++j) {
        if (gpu(f.ids)[p.first_key + j] == key_id)
          sum += gpu(f.factors_and_shifts)[2 * (p.first_key + j)] * dscores[j];
      }
    }
    gpu(o.dtable)[i] += sum;
  }
};

}  // namespace iclab::gpu

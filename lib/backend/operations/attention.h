#pragma once

#include "backend/operations/rows.h"

// The operations of attention. Queries, keys and values are [rows, heads * size], with the rows of
// all prompts packed together; keys and values may have fewer heads, which groups of heads share.
// Scores and patterns are [heads * query rows, score_width], ordered by prompt, head and query.
namespace iclab {

// The rows of one prompt.
struct Segment {
  Index first_query = 0;
  Index queries = 0;
  Index first_key = 0;
  Index keys = 0;
};

struct AttentionShape {
  DeviceSpan<Segment> prompts{};
  Index heads = 1;
  Index query_rows = 0;
  Index score_width = 0;  // at least the most keys of a prompt

  constexpr Index score_rows() const { return heads * query_rows; }
};

// Row r of the scores sees its first prefix[r] keys and the key visible[r] - 1. Mostly the two
// numbers are equal. A window hides the keys before first[r].
struct MaskRows {
  Buffer<const std::int32_t> prefix{}, visible{};
  Buffer<const std::int32_t> first{};  // absent without a window
};

// ALiBi: a score loses its head's slope times the distance between its query and its key.
struct DistancePenalty {
  Input slopes{};           // [heads]; absent where there is no penalty
  Input query_positions{};  // [query rows]
  Input key_positions{};    // [key rows]
};

// How `attend` makes a pattern: row r sees the keys first[r] .. visible[r] - 1. Its scores lose the
// penalty, and are multiplied by row_scale[r] or, if that is absent, go through softmax. All heads
// of a query must agree in `first`, `visible` and `row_scale`.
struct AttentionOptions {
  Index key_size;
  Index value_size;
  double scale;
  Buffer<const std::int32_t> visible;
  Input row_scale{};
  Buffer<const std::int32_t> first{};  // 0 if absent
  DistancePenalty penalty{};
};

// Entries first .. end - 1 of a row are multiplied by `factor`, and then one entry is shifted.
struct RowEdit {
  Index first = 0;
  Index end = 0;
  double factor = 1;
  Index shifted = 0;
  double shift = 0;
};

// A row's choice of its `count` lowest scores among the first `candidates`, but for its own.
struct LowestChoice {
  Index candidates;
  Index own;  // -1 for a token that is no key
  Index count;
  double weight;
};

// A matrix with `size` columns for each run of `group` heads. Its rows are `cols` apart.
template <class U>
struct HeadsView {
  Buffer<U> data{};
  Index cols = 0;
  Index group = 1;

  operator HeadsView<const U>() const { return {data, cols, group}; }
  // The same layout in another buffer, such as the gradient's.
  HeadsView<Real> in(Output other) const { return {other, cols, group}; }
};

}  // namespace iclab

namespace iclab::op {

// For each prompt and head, scores = scale * q k', or scores += that. Entries past a prompt's keys
// are left as they are.
struct DotScores {
  AttentionShape shape;
  Index size;
  double scale = 1;
  HeadsView<const Real> q, k;
  Output scores;
  bool accumulates = false;
};

// For each prompt and head, z [queries, size] = scale * weights v + bias, or z += that.
struct MixKeys {
  AttentionShape shape;
  Index size;
  double scale = 1;
  Input weights;  // shaped as scores
  HeadsView<const Real> v;
  Input bias{};  // [size]; only without `accumulates`
  HeadsView<Real> z;
  bool accumulates = false;
};

// The transpose of MixKeys: dv [keys, size] = scale * weights' dz, or dv += that. Heads that share
// dv add up in it, which needs `accumulates`.
struct MixQueries {
  AttentionShape shape;
  Index size;
  double scale = 1;
  Input weights;
  HeadsView<const Real> dz;
  HeadsView<Real> dv;
  bool accumulates = false;
};

// Takes the penalty off the scores, in place.
struct SubtractDistances {
  AttentionShape shape;
  DistancePenalty penalty;
  Output scores;
};

// y = x at the keys that a row sees, and `fill` elsewhere. With `accumulates`, y += x at those
// keys.
struct ApplyMask {
  Index rows, cols;
  MaskRows mask;
  double fill = 0;
  Input x;
  Output y;
  bool accumulates = false;
};

// Over the first visible[r] entries of row r, or all if that is absent. The rest become 0, as does
// a row with no finite score.
struct Softmax {
  Index rows, cols;
  Buffer<const std::int32_t> visible;
  Input x;
  Output y;
};

// Adds to dx.
struct SoftmaxBackward {
  Softmax forward;
  Input dy;
  Output dx;
};

// y = scale[r] * x in the first visible[r] entries of row r and 0 in the rest, or y += that.
struct ScaleRows {
  Index rows, cols;
  Buffer<const std::int32_t> visible;
  Input scale;
  Input x;
  Output y;
  bool accumulates = false;
};

// In place, with one edit for each row.
struct EditRows {
  DeviceSpan<RowEdit> edits;
  Index cols;
  bool shifts = true;
  Output x;
};

// y = I + pattern, for one head whose keys are all the tokens.
struct AddIdentity {
  AttentionShape shape;
  Input pattern;
  Output y;
};

// Each row of y gets its choice's weight at the chosen keys, `own_weight` at its own, and 0
// elsewhere. Ties go to the lower index.
struct WeighLowest {
  DeviceSpan<LowestChoice> choices;
  Index cols;
  double own_weight;
  Input scores;
  Output y;
};

// A query at position t of its prompt gets row t of its head's matrix in the table.
struct LearnedScores {
  AttentionShape shape;
  Index context;
  Buffer<const Index> positions;  // [query rows]
  Input table;                    // [heads, context, context]
  Output scores;
};

// Adds to dtable.
struct LearnedScoresBackward {
  LearnedScores forward;
  Input dscores;
  Output dtable;
};

// For one head whose keys are all the tokens: factor[key] * table[id[query], id[key]] + shift[key].
struct TableScores {
  AttentionShape shape;
  Index vocab;
  Buffer<const Index> ids;   // [rows]
  Input factors_and_shifts;  // [rows, 2]
  Input table;               // [vocab, vocab]
  Output scores;
};

// Adds to dtable.
struct TableScoresBackward {
  TableScores forward;
  Input dscores;
  Output dtable;
};

// The positive random features of every head's vector in x. With u = sqrt(scale) x and m features,
// phi(x)_r = exp(omega_r.u - |u|^2 / 2) / sqrt(m). It is held as exp(offset) times shares that sum
// to 1, so that nothing overflows.
struct FeatureMap {
  Index tokens, heads;
  Input x;                    // [tokens, heads, size]
  Output log_shares, shares;  // [tokens, heads, features]
  Output offset;              // [tokens, heads]
};

// scores = log phi(q).phi(k). It also fills the two maps and the overlaps.
struct FeatureScores {
  AttentionShape shape;
  Index size, features;
  double scale;
  Input omega;  // [features, size]
  FeatureMap q, k;
  Output overlaps;  // shaped as scores: the dot products of the shares
  Output scores;
};

// Adds to dq and dk, unless they are absent. It overwrites dscores and the overlaps.
struct FeatureScoresBackward {
  FeatureScores forward;
  Output dscores;
  Output dq, dk;
};

// DotScores, Softmax or ScaleRows, and MixKeys in one.
struct Attend {
  AttentionShape shape;
  AttentionOptions options;
  HeadsView<const Real> q, k, v;
  Output saved{};  // for the backward half, or absent; Backend::numbers_saved_by gives its size
  Output z{};      // [query rows, heads * value_size]
};

// dq, dk and dv are laid out as q, k and v. Heads that share one need `accumulates`.
struct AttendBackward {
  Attend forward;
  Input dz;
  Output dq, dk, dv;
  bool accumulates = true;
};

// sum [rows, size] = the sum over the heads of z [rows, heads, size].
struct SumHeads {
  Index rows, heads, size;
  Input z;
  Output sum;
};

// Adds to dz.
struct SumHeadsBackward {
  SumHeads forward;
  Input dsum;
  Output dz;
};

}  // namespace iclab::op

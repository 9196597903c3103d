#include "backend/gpu/recorder.h"

namespace iclab::gpu {
namespace {

FusedAttentionArgs fused_args(const op::Attend& o) {
  return {.shape = o.shape,
          .size = o.options.key_size,
          .scale = o.options.scale,
          .visible = o.options.visible,
          .q = o.q,
          .k = o.k,
          .v = o.v};
}

template <AttentionPhase Phase, int Chunks = 1>
void launch_fused(const Recorder& r, const FusedAttentionArgs& args) {
  constexpr Index kLargest = Index{32} * Chunks;
  if constexpr (kLargest < kLargestFusedHead) {
    if (args.size > kLargest) return launch_fused<Phase, 2 * Chunks>(r, args);
  }
  r.math == Math::tf32 ? r.launch(FusedAttention<Phase, Chunks, false>{args})
                       : r.launch(FusedAttention<Phase, Chunks, true>{args});
}

op::Softmax softmax_of(const op::Attend& o, Input scores, Output pattern) {
  return {o.shape.score_rows(), o.shape.score_width, o.options.visible, scores, pattern};
}

op::ScaleRows scaling_of(const op::Attend& o, Input x, Output y) {
  return {o.shape.score_rows(), o.shape.score_width, o.options.visible, o.options.row_scale, x, y};
}

// Hides the scores that lie before their rows' windows, or the gradients of those.
void hide_old_keys(const Recorder& r, const op::Attend& o, Output scores, double fill) {
  const AttentionOptions& options = o.options;
  if (!options.first) return;
  const MaskRows mask{
      .prefix = options.visible, .visible = options.visible, .first = options.first};
  r.launch(ApplyMask{{o.shape.score_rows(), o.shape.score_width, mask, fill, scores, scores}});
}

HeadsView<Real> shares_of(const op::FeatureScores& o, const op::FeatureMap& phi) {
  return {phi.shares, phi.heads * o.features, o.shape.heads / phi.heads};
}

}  // namespace

bool is_fused(Precision precision, const op::Attend& o) {
  const Index size = o.options.key_size;
  const auto fits = [](HeadsView<const Real> x) {
    return (x.cols | place_of(x.data).offset) % 4 == 0;
  };
  const bool is_plain_softmax =
      !o.options.row_scale && !o.options.first && !o.options.penalty.slopes;
  return precision == Precision::f32 && is_plain_softmax && o.options.value_size == size &&
         o.k.group == o.v.group && size % 4 == 0 && size <= kLargestFusedHead && fits(o.q) &&
         fits(o.k) && fits(o.v);
}

void record(const Recorder& r, const op::Attend& o) {
  if (is_fused(r.backend.precision(), o)) {
    FusedAttentionArgs args = fused_args(o);
    args.forward = {.z = o.z, .log_sums = o.saved};
    return launch_fused<AttentionPhase::forward>(r, args);
  }
  const AttentionOptions& options = o.options;
  const Output pattern = o.saved ? o.saved : r.backend.scratch(score_count(o.shape));
  r.launch(DotScores{{o.shape, options.key_size, options.scale, o.q, o.k, pattern}});
  if (options.penalty.slopes) r.launch(SubtractDistances{{o.shape, options.penalty, pattern}});
  hide_old_keys(r, o, pattern, options.row_scale ? 0 : -std::numeric_limits<double>::infinity());
  options.row_scale ? r.launch(ScaleRows{scaling_of(o, pattern, pattern)})
                    : r.launch(Softmax{softmax_of(o, pattern, pattern)});
  r.launch(MixKeys{{.shape = o.shape,
                    .size = options.value_size,
                    .weights = pattern,
                    .v = o.v,
                    .z = {o.z, o.shape.heads * options.value_size}}});
}

void record(const Recorder& r, const op::AttendBackward& o) {
  const op::Attend& f = o.forward;
  if (is_fused(r.backend.precision(), f)) {
    FusedAttentionArgs args = fused_args(f);
    args.backward = {.z = f.z,
                     .log_sums = f.saved,
                     .dz = o.dz,
                     .z_dot_dz = r.backend.scratch(f.shape.score_rows()),
                     .dq = o.dq,
                     .dk = o.dk,
                     .dv = o.dv,
                     .accumulates = o.accumulates};
    launch_fused<AttentionPhase::to_queries>(r, args);
    return launch_fused<AttentionPhase::to_keys>(r, args);
  }
  const AttentionOptions& options = f.options;
  const HeadsView<const Real> dz{o.dz, f.shape.heads * options.value_size};
  const Output dpattern = r.backend.scratch(score_count(f.shape));
  r.launch(MixQueries{{f.shape, options.value_size, 1, f.saved, dz, f.v.in(o.dv), o.accumulates}});
  r.launch(DotScores{{f.shape, options.value_size, 1, dz, f.v, dpattern}});
  Output dscores = dpattern;
  if (options.row_scale) {
    hide_old_keys(r, f, dpattern, 0);
    r.launch(ScaleRows{scaling_of(f, dpattern, dscores)});
  } else {
    dscores = r.backend.scratch(score_count(f.shape));
    r.launch(Fill{{score_count(f.shape), 0, dscores}});
    r.launch(SoftmaxBackward{{softmax_of(f, {}, f.saved), dpattern, dscores}});
  }
  r.launch(MixKeys{{.shape = f.shape,
                    .size = options.key_size,
                    .scale = options.scale,
                    .weights = dscores,
                    .v = f.k,
                    .z = {o.dq, f.q.cols},
                    .accumulates = o.accumulates}});
  r.launch(MixQueries{
      {f.shape, options.key_size, options.scale, dscores, f.q, f.k.in(o.dk), o.accumulates}});
}

void record(const Recorder& r, const op::FeatureScores& o) {
  for (const op::FeatureMap& phi : {o.q, o.k}) {
    r.launch(Product{{.m = phi.tokens * phi.heads,
                      .n = o.features,
                      .k = o.size,
                      .a = {phi.x, o.size},
                      .b = {o.omega, 1, o.size},
                      .c = {phi.log_shares, o.features}}});
    r.launch(NormaliseFeatures{phi, o.size, o.features, o.scale});
  }
  r.launch(DotScores{{.shape = o.shape,
                      .size = o.features,
                      .q = shares_of(o, o.q),
                      .k = shares_of(o, o.k),
                      .scores = o.overlaps}});
  r.launch(ScoresFromOverlaps{o});
}

void record(const Recorder& r, const op::FeatureScoresBackward& o) {
  const op::FeatureScores& f = o.forward;
  const Output logs = r.backend.scratch(score_count(f.shape));
  r.launch(OverlapGradients{f, o.dscores, logs});
  const auto finish = [&](const op::FeatureMap& phi, bool is_for_keys, Output work, Output dx) {
    r.launch(FeatureGradients{f, o.dscores, logs, is_for_keys, work});
    r.launch(FeatureInputGradient{phi.tokens * phi.heads, f.size, f.features, f.scale, f.omega,
                                  phi.x, work, dx});
  };
  if (o.dq) {
    const Output work = r.backend.scratch(f.q.tokens * f.q.heads * f.features);
    r.launch(MixKeys{{.shape = f.shape,
                      .size = f.features,
                      .weights = f.overlaps,
                      .v = shares_of(f, f.k),
                      .z = {work, f.q.heads * f.features}}});
    finish(f.q, false, work, o.dq);
  }
  if (o.dk) {
    const Output work = r.backend.scratch(f.k.tokens * f.k.heads * f.features);
    r.launch(MixQueries{{.shape = f.shape,
                         .size = f.features,
                         .weights = f.overlaps,
                         .dz = shares_of(f, f.q),
                         .dv = shares_of(f, f.k).in(work)}});
    finish(f.k, true, work, o.dk);
  }
}

}  // namespace iclab::gpu

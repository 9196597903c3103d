#pragma once

#include <algorithm>
#include <span>

#include "io/records/prompt_views.h"
#include "math/random.h"
#include "nn/hooks.h"
#include "nn/parameters.h"

namespace iclab {

// What the parts of a network register as they are built.
struct Registry {
  ParameterTable parameters;
  std::vector<HookPoint> hooks;
};

// What the random draws of a training pass depend on; not on how the batch is cut into passes.
struct RandomKey {
  Index seed;
  Index step;
  Index first_prompt;  // of the pass, within its batch

  RandomStreams streams(Purpose purpose, Index prompt, std::uint32_t site = 0) const {
    constexpr int kBatchBits = 20;
    return random_streams(seed, purpose, (step << kBatchBits) + first_prompt + prompt, 1, site);
  }
};

// One run of a few prompts through a network. A pass has gradients or hooks, never both.
template <class T>
struct Pass {
  Tape<T>& tape;
  const ParameterTable& parameters;
  const T* weights;
  std::span<const Prompt<T>> prompts;
  T* gradients = nullptr;
  Hooks<T>* hooks = nullptr;
  std::span<const Segment> rows{};    // each prompt's tokens, packed; set by the encoder
  std::optional<RandomKey> random{};  // only in training; scoring draws nothing

  Index row_count() const { return rows.back().first_query + rows.back().queries; }

  template <class U>
  std::span<U> array(Index count) const {
    return tape.arena().template array<U>(count);
  }

  // As a matrix over its last axis.
  Var<T> parameter(Index number) const {
    const Parameter& p = parameters[number];
    T* grad = gradients != nullptr && !p.frozen ? gradients + p.offset : nullptr;
    return tape.leaf(p.size() / p.shape.back(), p.shape.back(), weights + p.offset, grad);
  }

  bool is_hooked(const HookPoint& point) const { return hooks != nullptr && hooks->wants(point); }

  // Hooks get a copy, since `x` may also be another hook point's value.
  Var<T> hook(const HookPoint& point, Var<T> x, std::span<const Segment> segments) const {
    if (!is_hooked(point)) return x;
    const Var<T> copy = tape.result(x->rows, x->cols);
    std::copy_n(x->value, x->size(), copy->value);
    for (Index i = 0; i < std::ssize(segments); ++i) {
      const Segment& s = segments[i];
      Slab<T> slab{copy->value + s.first_query * x->cols, s.queries, x->cols, x->cols};
      if (point.rows == HookPoint::Rows::keys) {
        slab = {copy->value + s.first_key * x->cols, s.keys, x->cols, x->cols};
      } else if (point.rows == HookPoint::Rows::scores) {
        slab = {copy->value + point.heads * s.first_query * x->cols, point.heads * s.queries,
                s.keys, x->cols};
      }
      hooks->visit(point, i, slab);
    }
    return copy;
  }
  Var<T> hook(const HookPoint& point, Var<T> x) const { return hook(point, x, rows); }
};

}  // namespace iclab

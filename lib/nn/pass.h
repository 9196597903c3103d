#pragma once

#include <optional>
#include <span>

#include "nn/hooks.h"
#include "nn/prompt_span.h"
#include "nn/token_layout.h"
#include "nn/weights/fixed_weights.h"
#include "nn/weights/parameters.h"

namespace iclab {

class Norm;
struct MaskPlan;
struct NetworkState;

// What the random draws of a training pass depend on. How the batch is cut is not among it.
struct RandomKey {
  Index seed;
  Index step;
  Index first_prompt;  // of the pass, within its batch

  RandomStreams streams(Purpose purpose, Index prompt, std::uint32_t site = 0) const {
    constexpr int kBatchBits = 20;
    return random_streams(seed, purpose, (step << kBatchBits) + first_prompt + prompt, 1, site);
  }
};

// One prompt's part of the packed rows: row first + i holds its token past + i.
struct PromptRows {
  TokenLayout layout;
  Index first = 0;
  Index count = 0;
  Index past = 0;  // tokens that earlier passes have left in the state
};

// One run of a few prompts through a network. Their tokens are packed into the rows of one matrix,
// so padding is never computed.
struct Pass {
  Tape& tape;
  const ParameterTable& parameters;
  WeightsView weights;
  PromptSpan prompts;
  Output gradients{};                // laid out as the flat weights; absent unless they are trained
  bool postpones_gradients = false;  // then they are left on the tape, and not added there
  Hooks* hooks = nullptr;
  std::optional<RandomKey> random{};  // only in training, since scoring draws nothing
  NetworkState* state = nullptr;      // unless every prompt is run whole, and once
  bool skips_unscored = false;        // of token prompts, only points with a weight are predicted

  // The encoder sets the rows, and attention keeps its latest plan for the next layer.
  std::span<const PromptRows> rows{};
  const MaskPlan* mask_plan = nullptr;
  Var embedded = nullptr;  // the encoder's result, which a looped model adds again in each loop
  Var normed = nullptr;    // the result of its loops without a gradient, after their last norm
  // The stream that enters the present mixer, and the norm through which it reads that.
  struct {
    Var stream;
    const Norm* norm;
  } mixer_input{};

  Index row_count() const { return rows.back().first + rows.back().count; }
  // Of a point that the coverage has.
  template <class T>
  bool predicts(const Prompt<T>& prompt, Index point) const {
    return !skips_unscored || prompt.tokens == nullptr || prompt.weight_at(point) > 0;
  }
  bool has_backward() const { return gradients || (hooks != nullptr && hooks->needs_gradients()); }

  // As a matrix over its last axis. One that stays in 16 bits is widened into a copy.
  Var parameter(Index number) const;
  // Null unless the parameter stays in 16 bits.
  const HalfMatrix* half_parameter(Index number) const;
  // Some rows of a parameter, such as an embedding.
  Var parameter_rows(Index number, std::span<const Index> chosen) const;
  // Their rows as one matrix. Null unless they lie end to end, and all or none of them are trained.
  Var stacked_parameters(std::initializer_list<Index> numbers) const;

  bool is_hooked(const HookPoint& point) const { return hooks != nullptr && hooks->wants(point); }
  // What the network is to go on from. A point with keys or scores needs attention's segments.
  Var hook(const HookPoint& point, Var x, std::span<const Segment> segments = {}) const {
    return is_hooked(point) ? hooks->apply(tape, point, x, slabs_of(point, x, segments)) : x;
  }

 private:
  std::span<const Slab> slabs_of(const HookPoint& point, Var x,
                                 std::span<const Segment> segments) const;
};

}  // namespace iclab

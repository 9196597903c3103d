#include "model/inspector.h"

#include "core/memory.h"
#include "model/observing_hooks.h"
#include "nn/mixers/mask.h"

namespace iclab {
namespace {

// The gradient of the prompts' scalars by one pass's outputs, as a matrix of their shape.
Var output_weights(const Pass& pass, const Observing& wanted, Index first_prompt, Var outputs) {
  const std::vector<double> values = pass.tape.download(outputs);
  const auto weights = pass.tape.array<double>(outputs->size());
  std::ranges::fill(weights, 0);
  Index first = 0;
  pass.prompts.for_each([&](Index i, const auto& prompt) {
    Index count = 0;
    for (Index t = first_covered(prompt, wanted.coverage); t < prompt.length; ++t)
      count += pass.predicts(prompt, t) ? outputs->cols : 0;
    wanted.slope(first_prompt + i, std::span(values).subspan(first, count),
                 weights.subspan(first, count));
    first += count;
  });
  return pass.tape.constant(outputs->rows, outputs->cols, weights);
}

bool stores_patterns(std::span<const HookPoint> points, std::span<const Edit> edits) {
  const auto is_scores = [](const HookPoint& p) { return p.rows == HookPoint::Rows::scores; };
  return std::ranges::any_of(points, is_scores) ||
         std::ranges::any_of(edits, is_scores, &Edit::point);
}

Use scoring_use(bool has_patterns) {
  return has_patterns ? Use::scoring_with_patterns : Use::scoring;
}

}  // namespace

std::vector<Tensor> Inspector::blank_tensors(const Prompts& block,
                                             std::span<const HookPoint> points) const {
  const bool has_padding = block.find("lengths") != nullptr;
  std::vector<Tensor> tensors;
  for (const HookPoint& point : points) {
    const Shape shape = captured_shape(block, point);
    tensors.push_back(has_padding ? Tensor::zeros(dtype(), shape) : Tensor(dtype(), shape));
  }
  return tensors;
}

std::vector<Tensor> Inspector::capture(const Prompts& block, std::span<const HookPoint> points,
                                       ThreadPool& pool, std::span<const Edit> edits) const {
  std::vector<Tensor> tensors = blank_tensors(block, points);
  Index last_block = -1;
  for (const HookPoint& point : points) last_block = std::max(last_block, point.block);
  const auto work = [&](Pass& pass, Index first) {
    ObservingHooks hooks(
        {edits_for_pass(edits, pass, first), network().spec().encoder, pass.prompts},
        {points, tensors, first});
    pass.hooks = &hooks;
    Var x = network().encoder().forward(pass);
    for (Index b = 0; b <= last_block; ++b) x = network().blocks()[b].forward_and_free(pass, x);
  };
  runner_.for_passes(block, pool, work, scoring_use(stores_patterns(points, edits)));
  return tensors;
}

Observation Inspector::observe(const Prompts& block, const Observing& wanted,
                               ThreadPool& pool) const {
  Observation seen{runner_.blank_predictions(block, wanted.coverage, Detail::summary),
                   blank_tensors(block, wanted.activations),
                   blank_tensors(block, wanted.gradients)};
  const auto work = [&](Pass& pass, Index first) {
    ObservingHooks hooks(
        {edits_for_pass(wanted.edits, pass, first), network().spec().encoder, pass.prompts},
        {wanted.activations, seen.activations, first}, {wanted.gradients, seen.gradients, first});
    pass.hooks = &hooks;
    const Var outputs = network().predict(pass, wanted.coverage);
    Runner::store(pass, outputs, first, seen.predictions);
    if (hooks.needs_gradients() && outputs->rows > 0) {
      pass.tape.backward(
          weighted_sum(pass.tape, outputs, output_weights(pass, wanted, first, outputs)));
    }
    hooks.collect(pass.tape);
  };
  runner_.for_passes(block, pool, work,
                     wanted.gradients.empty()
                         ? scoring_use(stores_patterns(wanted.activations, wanted.edits))
                         : Use::training_with_patterns);
  return seen;
}

std::vector<Predictions> Inspector::predict(const Prompts& block, Coverage coverage,
                                            const EditedRuns& runs, ThreadPool& pool,
                                            Detail detail) const {
  std::vector<Predictions> results(runs.variants.size() + 1,
                                   runner_.blank_predictions(block, coverage, detail));
  const bool has_patterns = std::ranges::any_of(
      runs.variants, [](const std::vector<Edit>& edits) { return stores_patterns({}, edits); });
  const BatchPolicy& policy = runner_.planner().policy();
  const Index rows = policy.is_for_large_model() ? policy.rows_if_one_shard : policy.rows_per_pass;
  const auto work = [&](Pass& pass, Index first) {
    // A GPU's pass was sized to its memory, so a batch there is no larger.
    network().encoder().lay_out(pass);
    run_variants(network(), pass, first, runs, policy.own_memory > 0 ? pass.row_count() : rows,
                 results);
  };
  runner_.for_passes(block, pool, work, scoring_use(has_patterns));
  return results;
}

Shape Inspector::captured_shape(const Prompts& block, const HookPoint& point) const {
  const TokenLayout layout(network().spec().encoder, block.positions(),
                           block.positions() - block.queries());
  const Index rows =
      point.rows == HookPoint::Rows::tokens ? layout.tokens() : key_count(point.mask, layout);
  if (point.rows == HookPoint::Rows::scores)
    return {block.count(), point.heads, layout.tokens(), rows};
  if (point.heads > 0) return {block.count(), rows, point.heads, point.width / point.heads};
  return {block.count(), rows, point.width};
}

Index Inspector::prompts_per_slice(const Prompts& block, std::span<const HookPoint> points) const {
  constexpr Index kNumbersPerSlice = 1 << 20;
  double numbers = 1;
  for (const HookPoint& point : points)
    numbers += element_count(captured_shape(block, point)) / static_cast<double>(block.count());
  require_memory(numbers * static_cast<double>(size_of(dtype())), "one prompt's activations",
                 "use shorter prompts, or name fewer hooks");
  // Each slice reads all the weights again.
  const Index most = std::max(kNumbersPerSlice, network().parameters().buffer_size() / 4);
  return std::max<Index>(1, static_cast<Index>(static_cast<double>(most) / numbers));
}

}  // namespace iclab

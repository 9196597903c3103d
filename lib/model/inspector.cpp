#include "model/inspector.h"

#include "model/inspector_hooks.h"
#include "nn/mixers/mask.h"

namespace iclab {
namespace {

// The weights of one pass's outputs, as a matrix of their shape.
Var output_weights(const Pass& pass, const Predictions& weights, Index first_prompt, Var outputs) {
  const auto numbers = pass.tape.array<double>(outputs->size());
  auto next = numbers.begin();
  pass.prompts.for_each([&](Index i, const auto& prompt) {
    next = std::copy_n(weights.at(first_prompt + i, weights.first),
                       (prompt.length - weights.first) * weights.outputs, next);
  });
  return pass.tape.constant(outputs->rows, outputs->cols, numbers);
}

Use use_at(const HookPoint& point, Use otherwise) {
  return point.rows == HookPoint::Rows::scores ? Use::scoring_with_patterns : otherwise;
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
                                       ThreadPool& pool) const {
  std::vector<Tensor> tensors = blank_tensors(block, points);
  Index last_block = -1;
  Use use = Use::scoring;
  for (const HookPoint& point : points) {
    last_block = std::max(last_block, point.block);
    use = use_at(point, use);
  }
  const auto work = [&](Pass& pass, Index first) {
    CaptureHooks hooks({points, tensors, first});
    pass.hooks = &hooks;
    Var x = network().encoder().forward(pass);
    for (Index b = 0; b <= last_block; ++b) x = network().blocks()[b].forward_and_free(pass, x);
  };
  runner_.for_passes(block, pool, work, use);
  return tensors;
}

std::vector<Predictions> Inspector::predict(const Prompts& block, Coverage coverage,
                                            std::span<const std::vector<Edit>> variants,
                                            ThreadPool& pool) const {
  std::vector<Predictions> results(variants.size() + 1, runner_.blank_predictions(block, coverage));
  const Network& net = network();
  const Index depth = std::ssize(net.blocks());
  Use use = Use::scoring;
  for (const std::vector<Edit>& edits : variants) {
    for (const Edit& edit : edits) use = use_at(edit.point, use);
  }
  const auto work = [&](Pass& pass, Index first) {
    const auto streams = pass.tape.array<Var>(depth + 1);  // as they enter each block
    streams[0] = net.encoder().forward(pass);
    for (Index b = 0; b < depth; ++b)
      streams[b + 1] = net.blocks()[b].forward_and_free(pass, streams[b]);
    Runner::store(pass, net.predict_from(pass, streams.back(), depth, coverage), first, results[0]);
    for (std::size_t v = 0; v < variants.size(); ++v) {
      const Tape::Mark mark = pass.tape.mark();
      EditHooks hooks(variants[v], net.spec().encoder, pass.prompts, first);
      Pass edited = pass;  // a copy, since the rewind frees what the network stores in it
      edited.hooks = &hooks;
      Index start = depth;
      for (const Edit& edit : variants[v]) start = std::min(start, edit.point.block);
      const Var x = start < 0 ? net.encoder().forward(edited) : streams[start];
      Runner::store(pass, net.predict_from(edited, x, std::max<Index>(start, 0), coverage), first,
                    results[v + 1]);
      pass.tape.rewind(mark);
    }
  };
  runner_.for_passes(block, pool, work, use);
  return results;
}

std::vector<Tensor> Inspector::gradients(const Prompts& block, const Predictions& weights,
                                         std::span<const HookPoint> points,
                                         std::span<const Edit> edits, ThreadPool& pool) const {
  std::vector<Tensor> tensors = blank_tensors(block, points);
  const Coverage coverage = weights.first == 0 ? Coverage::all : Coverage::queries;
  const auto work = [&](Pass& pass, Index first) {
    GradientHooks hooks({points, tensors, first},
                        EditHooks(edits, network().spec().encoder, pass.prompts, first));
    pass.hooks = &hooks;
    const Var outputs = network().predict(pass, coverage);
    pass.tape.backward(
        weighted_sum(pass.tape, outputs, output_weights(pass, weights, first, outputs)));
    hooks.collect(pass.tape);
  };
  runner_.for_passes(block, pool, work, Use::training_with_patterns);
  return tensors;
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
  constexpr double kNumbersPerSlice = 1 << 20;
  double numbers = 1;
  for (const HookPoint& point : points)
    numbers += element_count(captured_shape(block, point)) / static_cast<double>(block.count());
  return std::max<Index>(1, static_cast<Index>(kNumbersPerSlice / numbers));
}

}  // namespace iclab

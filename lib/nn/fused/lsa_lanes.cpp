#include "nn/fused/lsa_lanes.h"

#include <array>

#include "autodiff/lane_ops.h"
#include "math/simd/kernels.h"
#include "nn/mixers/attention.h"

namespace iclab {
namespace {

// The first rows of every prompt's `array`, as a matrix in lanes on the host. Spare lanes repeat
// the last prompt.
template <class T>
Strided<const T> across_lanes(Tape& tape, std::span<const Prompt<T>> prompts,
                              const T* Prompt<T>::*array, Index rows, Index cols) {
  std::array<const T*, kLaneCount> sources{};
  for (Index lane = 0; lane < kLaneCount; ++lane)
    sources[lane] = prompts[std::min(lane, std::ssize(prompts) - 1)].*array;
  T* result = tape.array<T>(rows * cols * kLaneCount).data();
  kernels<T>().transpose(kLaneCount, rows * cols, sources.data(), result, kLaneCount);
  return {result, cols * kLaneCount, kLaneCount};
}

struct LaneState {
  LaneMatrix gram;     // [width, width]
  LaneMatrix queries;  // [queries, width]
};

// The first G depends on the prompts alone, so the host makes it as it lays them out.
template <class T>
LaneState encode_in_lanes(Tape& tape, std::span<const Prompt<T>> prompts) {
  const Prompt<T>& shape = prompts.front();
  const Index n = shape.examples;
  const Index width = shape.dim + shape.label_dim;
  const Index queries = shape.length - n;
  const auto x = across_lanes(tape, prompts, &Prompt<T>::x, shape.length, shape.dim);
  const auto y = across_lanes(tape, prompts, &Prompt<T>::y, n, shape.label_dim);

  // The upper triangle of the sum of z'z, in strips of a tile's height, and then its mirror image.
  const std::span<T> sums = tape.array<T>(width * width * kLaneCount);
  const auto entry = [&](Index row, Index col) { return &sums[(row * width + col) * kLaneCount]; };
  const auto fill = [&](Index row, Index rows, Index col, Index cols) {
    const auto from = [&](Index i) { return i < shape.dim ? x.from(0, i) : y; };
    kernels<T>().lane_gemm({.m = rows,
                            .n = cols,
                            .k = n,
                            .a = from(row).transposed(),
                            .b = from(col),
                            .c = {entry(row, col), width * kLaneCount, kLaneCount}},
                           Shared::none);
  };
  for (Index row = 0; row < shape.dim; row += 3)
    fill(row, std::min<Index>(3, shape.dim - row), row, shape.dim - row);
  fill(0, shape.dim, shape.dim, shape.label_dim);
  fill(shape.dim, shape.label_dim, shape.dim, shape.label_dim);
  for (Index row = 1; row < width; ++row) {
    for (Index col = 0; col < row; ++col) std::copy_n(entry(col, row), kLaneCount, entry(row, col));
  }
  kernels<T>().scale(std::ssize(sums), 1 / static_cast<T>(std::max<Index>(n, 1)), sums.data());

  const std::span<T> tokens = tape.array<T>(queries * width * kLaneCount);
  std::ranges::fill(tokens, T{0});
  for (Index t = 0; t < queries; ++t)
    std::copy_n(x.data + (n + t) * x.row, x.row, &tokens[t * width * kLaneCount]);
  return {{tape.constant(width * width, kLaneCount, sums), width, width},
          {tape.constant(queries * width, kLaneCount, tokens), queries, width}};
}

LaneState apply_layer(Pass& pass, const Attention& attention, const LaneState& in, bool is_last) {
  Tape& tape = pass.tape;
  const Index width = in.gram.rows;
  const Var p = pass.parameter(attention.value().weight());
  const Var q = pass.parameter(attention.query().weight());
  const auto head_of = [&](Var matrices, Index first_row) {
    return LaneMatrix{.entries = matrices,
                      .rows = width,
                      .cols = width,
                      .is_shared = true,
                      .offset = first_row * width}
        .transposed();
  };
  // The last layer needs only the queries' rows of U, and no new G.
  LaneMatrix sum = is_last ? in.queries : LaneMatrix{};
  for (Index row = 0; row < p->rows; row += width) {
    const auto left = is_last ? lane_product(tape, in.queries, head_of(q, row)) : head_of(q, row);
    sum = lane_product(tape, lane_product(tape, left, in.gram), head_of(p, row), sum);
  }
  if (is_last) return {{}, sum};
  return {lane_congruence(tape, in.gram, sum), lane_product(tape, in.queries, sum, in.queries)};
}

}  // namespace

bool lanes_pay(const Network& network, const Device& device, Index points) {
  return network.fast_paths().lanes && device.has_lanes() &&
         network.spec().encoder.width <= 4 * points;
}

bool can_run_in_lanes(const Network& network, const Pass& pass) {
  return pass.hooks == nullptr && pass.prompts.size() <= kLaneCount &&
         pass.prompts.visit([&](auto prompts) {
           return lanes_pay(network, pass.tape.device(), prompts[0].length) &&
                  std::ranges::all_of(prompts, [&](const auto& prompt) {
                    return prompt.length == prompts[0].length &&
                           prompt.examples == prompts[0].examples;
                  });
         });
}

Var predict_in_lanes(const Network& network, Pass& pass) {
  LaneState state =
      pass.prompts.visit([&](auto prompts) { return encode_in_lanes(pass.tape, prompts); });
  for (const Block& block : network.blocks()) {
    state = apply_layer(pass, static_cast<const Attention&>(block.mixer()), state,
                        &block == &network.blocks().back());
  }
  const ReadoutSpec& readout = network.spec().readout;
  return scaled_columns(pass.tape, stack_lanes(pass.tape, state.queries, pass.prompts.size()),
                        state.queries.cols - readout.outputs, readout.outputs,
                        readout.negate ? -1 : 1);
}

}  // namespace iclab

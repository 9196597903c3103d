#include "nn/fused/lsa_lanes.h"

#include <array>

#include "autodiff/lane_ops.h"

namespace iclab {
namespace {

bool is_plain_pq_layer(const BlockSpec& block) {
  const AttentionSpec& a = block.attention;
  return a.heads > 0 && a.scores == Scores::pq && a.scale == 1 &&
         a.normaliser == Normaliser::linear && a.divisor == Divisor::keys &&
         a.mask == Mask::labelled && a.wiring == Wiring::skip && block.mlp.hidden == 0;
}

// The first rows of every prompt's `array`, as a matrix in lanes. Spare lanes repeat the last
// prompt.
template <class T>
Strided<const T> across_lanes(const Pass<T>& pass, const T* Prompt<T>::*array, Index rows,
                              Index cols) {
  std::array<const T*, kLaneCount> sources{};
  for (Index lane = 0; lane < kLaneCount; ++lane) {
    sources[lane] = pass.prompts[std::min(lane, std::ssize(pass.prompts) - 1)].*array;
  }
  T* result = pass.template array<T>(rows * cols * kLaneCount).data();
  kernels<T>().transpose(kLaneCount, rows * cols, sources.data(), result, kLaneCount);
  return {result, cols * kLaneCount, kLaneCount};
}

template <class T>
struct State {
  LaneMatrix<T> gram;     // [width, width]
  LaneMatrix<T> queries;  // [queries, width]
};

template <class T>
State<T> encode(Pass<T>& pass) {
  const Prompt<T>& shape = pass.prompts.front();
  const Index n = shape.examples;
  const Index width = shape.dim + shape.label_dim;
  const Index queries = shape.length - n;
  const auto x = across_lanes(pass, &Prompt<T>::x, shape.length, shape.dim);
  const auto y = across_lanes(pass, &Prompt<T>::y, n, shape.label_dim);

  // The upper triangle of the sum of z'z, in strips of a tile's height, and then its mirror image.
  const Var<T> sums = pass.tape.result(width * width, kLaneCount);
  const auto entry = [&](Index row, Index col) {
    return sums->value + (row * width + col) * kLaneCount;
  };
  const auto fill = [&](Index row, Index rows, Index col, Index cols) {
    const auto from = [&](Index i) {
      return i < shape.dim ? Strided<const T>{x.data + i * x.col, x.row, x.col} : y;
    };
    kernels<T>().lane_gemm({rows,
                            cols,
                            n,
                            from(row).transposed(),
                            from(col),
                            {entry(row, col), width * kLaneCount, kLaneCount}},
                           Shared::none);
  };
  for (Index row = 0; row < shape.dim; row += 3)
    fill(row, std::min<Index>(3, shape.dim - row), row, shape.dim - row);
  fill(0, shape.dim, shape.dim, shape.label_dim);
  fill(shape.dim, shape.label_dim, shape.dim, shape.label_dim);
  for (Index row = 1; row < width; ++row) {
    for (Index col = 0; col < row; ++col) std::copy_n(entry(col, row), kLaneCount, entry(row, col));
  }
  kernels<T>().scale(sums->size(), 1 / static_cast<T>(std::max<Index>(n, 1)), sums->value);

  const Var<T> tokens = pass.tape.result(queries * width, kLaneCount);
  std::fill_n(tokens->value, tokens->size(), T{0});
  for (Index t = 0; t < queries; ++t) {
    std::copy_n(x.data + (n + t) * x.row, x.row, tokens->value + t * width * kLaneCount);
  }
  return {{sums, width, width}, {tokens, queries, width}};
}

template <class T>
State<T> apply_layer(Pass<T>& pass, const Attention& attention, State<T> in, bool is_last) {
  Tape<T>& tape = pass.tape;
  const Index width = in.gram.rows;
  const Var<T> p = pass.parameter(attention.value().weight());
  const Var<T> q = pass.parameter(attention.query().weight());
  const auto head_of = [&](Var<T> matrices, Index first_row) {
    return LaneMatrix<T>{matrices, width, width, true, first_row * width}.transposed();
  };
  // The last layer needs only the queries' rows of U, and no new G.
  LaneMatrix<T> sum = is_last ? in.queries : LaneMatrix<T>{};
  for (Index row = 0; row < p->rows; row += width) {
    const auto left = is_last ? lane_product(tape, in.queries, head_of(q, row)) : head_of(q, row);
    sum = lane_product(tape, lane_product(tape, left, in.gram), head_of(p, row), sum);
  }
  if (is_last) return {{}, sum};
  return {lane_congruence(tape, in.gram, sum), lane_product(tape, in.queries, sum, in.queries)};
}

}  // namespace

bool lsa_lanes_suit(const Spec& spec, Index points) {
  const EncoderSpec& encoder = spec.encoder;
  return encoder.layout == Layout::stacked && !encoder.read_in &&
         encoder.positions == Positions::none && spec.readout.kind == Readout::last_columns &&
         !spec.readout.norm && !spec.readout.pooler && !encoder.norm && !spec.has_dropout() &&
         encoder.width <= 4 * points && std::ranges::all_of(spec.blocks, is_plain_pq_layer);
}

template <class T>
bool lsa_lanes_apply(const Spec& spec, const Pass<T>& pass) {
  const Prompt<T>& first = pass.prompts.front();
  return pass.hooks == nullptr && std::ssize(pass.prompts) <= kLaneCount &&
         lsa_lanes_suit(spec, first.length) &&
         std::ranges::all_of(pass.prompts, [&](const Prompt<T>& prompt) {
           return prompt.length == first.length && prompt.examples == first.examples;
         });
}

template <class T>
Var<T> predict_in_lanes(const Network& network, Pass<T>& pass) {
  const Index prompts = std::ssize(pass.prompts);
  State<T> state = encode(pass);
  for (const Block& block : network.blocks()) {
    state = apply_layer(pass, block.attention(), state, &block == &network.blocks().back());
  }
  const ReadoutSpec& readout = network.spec().readout;
  return scaled_columns<T>(pass.tape, stack_lanes(pass.tape, state.queries, prompts),
                           state.queries.cols - readout.outputs, readout.outputs,
                           readout.negate ? -1 : 1);
}

ICLAB_FOR_BOTH_TYPES(lsa_lanes_apply);
ICLAB_FOR_BOTH_TYPES(predict_in_lanes);

}  // namespace iclab

#include "model/lsa_lanes.h"

#include "autodiff/lane_ops.h"

namespace iclab {
namespace {

bool is_plain_pq_layer(const BlockSpec& block) {
  const AttentionSpec& a = block.attention;
  return a.heads > 0 && a.scores == Scores::pq && a.scale == 1 &&
         a.normaliser == Normaliser::linear && a.divisor == Divisor::keys &&
         a.mask == Mask::labelled && a.wiring == Wiring::skip && block.mlp.hidden == 0;
}

// `count` numbers of every prompt's `array`: [count, lanes]. Spare lanes repeat the last prompt.
template <class T>
const T* across_lanes(Pass<T>& pass, const T* Prompt<T>::*array, Index count, Index lanes) {
  const auto sources = pass.template array<const T*>(lanes);
  for (Index lane = 0; lane < lanes; ++lane) {
    sources[lane] = pass.prompts[std::min(lane, std::ssize(pass.prompts) - 1)].*array;
  }
  T* result = pass.template array<T>(count * lanes).data();
  kernels<T>().transpose(lanes, count, sources.data(), result, lanes);
  return result;
}

template <class T>
struct State {
  LaneMatrix<T> gram;     // [width, width]
  LaneMatrix<T> queries;  // [queries, width]
};

template <class T>
State<T> encode(Pass<T>& pass, Index lanes) {
  const Prompt<T>& shape = pass.prompts.front();
  const Index n = shape.examples;
  const Index width = shape.dim + shape.label_dim;
  const Index queries = shape.length - n;
  const Strided<const T> x{across_lanes(pass, &Prompt<T>::x, shape.length * shape.dim, lanes),
                           shape.dim * lanes, lanes};
  const Strided<const T> y{across_lanes(pass, &Prompt<T>::y, n * shape.label_dim, lanes),
                           shape.label_dim * lanes, lanes};

  const Var<T> sums = pass.tape.result(width * width, lanes);
  const auto fill_quarter = [&](Index row, Index rows, Strided<const T> left, Index col, Index cols,
                                Strided<const T> right) {
    const Strided<T> quarter{sums->value + (row * width + col) * lanes, width * lanes, lanes};
    kernels<T>().lane_gemm({rows, cols, n, left.transposed(), right, quarter}, lanes);
  };
  fill_quarter(0, shape.dim, x, 0, shape.dim, x);
  fill_quarter(0, shape.dim, x, shape.dim, shape.label_dim, y);
  fill_quarter(shape.dim, shape.label_dim, y, 0, shape.dim, x);
  fill_quarter(shape.dim, shape.label_dim, y, shape.dim, shape.label_dim, y);
  const T share = 1 / static_cast<T>(std::max<Index>(n, 1));
  for (T& sum : std::span(sums->value, sums->size())) sum *= share;

  const Var<T> tokens = pass.tape.result(queries * width, lanes);
  std::fill_n(tokens->value, tokens->size(), T{0});
  for (Index t = 0; t < queries; ++t) {
    std::copy_n(x.data + (n + t) * x.row, x.row, tokens->value + t * width * lanes);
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
    return spread_over_lanes(tape, matrices, first_row, width, in.gram.entries->cols).transposed();
  };
  // The last layer needs only the queries' rows of U, and no new G.
  LaneMatrix<T> sum = is_last ? in.queries : LaneMatrix<T>{};
  for (Index row = 0; row < p->rows; row += width) {
    const auto left = is_last ? lane_product(tape, in.queries, head_of(q, row)) : head_of(q, row);
    sum = lane_product(tape, lane_product(tape, left, in.gram), head_of(p, row), sum);
  }
  if (is_last) return {{}, sum};
  const auto half = lane_product(tape, in.gram, sum, in.gram);  // G (I + U)
  return {lane_product(tape, sum.transposed(), half, half),
          lane_product(tape, in.queries, sum, in.queries)};
}

}  // namespace

bool lsa_lanes_suit(const Spec& spec, Index points) {
  const EncoderSpec& encoder = spec.encoder;
  return encoder.layout == Layout::stacked && !encoder.read_in &&
         encoder.positions == Positions::none && spec.readout.kind == Readout::last_columns &&
         !spec.readout.norm && encoder.width <= 4 * points &&
         std::ranges::all_of(spec.blocks, is_plain_pq_layer);
}

template <class T>
bool lsa_lanes_apply(const Spec& spec, const Pass<T>& pass) {
  const Prompt<T>& first = pass.prompts.front();
  return pass.hooks == nullptr && lsa_lanes_suit(spec, first.length) &&
         std::ranges::all_of(pass.prompts, [&](const Prompt<T>& prompt) {
           return prompt.length == first.length && prompt.examples == first.examples;
         });
}

template <class T>
Var<T> predict_in_lanes(const Network& network, Pass<T>& pass) {
  const Index prompts = std::ssize(pass.prompts);
  State<T> state = encode(pass, round_up(prompts, kLaneMultiple));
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

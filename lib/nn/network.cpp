#include "nn/network.h"

#include "core/error.h"
#include "nn/fused/lsa_lanes.h"
#include "nn/fused/token_tables.h"
#include "nn/token_layout.h"

namespace iclab {
namespace {

template <class T>
Index covered_points(const Pass<T>& pass, Coverage coverage) {
  Index points = 0;
  for (const Prompt<T>& prompt : pass.prompts)
    points += prompt.length - first_covered(prompt, coverage);
  return points;
}

// For each covered point, the number of its prompt.
template <class T>
std::span<const Index> prompts_of_points(const Pass<T>& pass, Coverage coverage) {
  const auto numbers = pass.template array<Index>(covered_points(pass, coverage));
  auto next = numbers.begin();
  for (Index i = 0; i < std::ssize(pass.prompts); ++i)
    next = std::fill_n(next, pass.prompts[i].length - first_covered(pass.prompts[i], coverage), i);
  return numbers;
}

}  // namespace

Scope Network::scope(Index block) { return {registry_, "", "", block, spec_.norm_eps}; }

Network::Network(Spec spec) : spec_(std::move(spec)), encoder_(scope(-1), spec_.encoder) {
  Index width = spec_.encoder.width;
  for (Index i = 0; i < std::ssize(spec_.blocks); ++i) {
    at_place(fmt::format("layer {}", i), [&] {
      const Index owner = spec_.blocks[i].tied_to.value_or(i);
      if (spec_.blocks[i].tied_to && (owner >= i || spec_.blocks[owner].tied_to)) {
        throw UsageError("can be tied only to an earlier layer with weights of its own");
      }
      Scope block = scope(i);
      block.weights = spec_.weights_prefix(i);
      block.hooks = block_prefix(i);
      width = blocks_.emplace_back(block, spec_.blocks[i], spec_.encoder, width).output_width();
    });
  }
  const ReadoutSpec& readout = spec_.readout;
  add_readout(width);
  if (spec_.encoder.label_dim != (readout.loss == Loss::mse ? readout.outputs : 1)) {
    throw UsageError("the loss {} cannot compare {} outputs with labels of {} numbers",
                     name_of(readout.loss), readout.outputs, spec_.encoder.label_dim);
  }
  if (readout.loss_on == Coverage::all && !spec_.can_predict_examples()) {
    throw UsageError(
        "--loss-on all needs a causal mask and tokens that are not stacked; this model sees an "
        "example's "
        "label where it would predict it");
  }
}

void Network::add_readout(Index width) {
  const ReadoutSpec& readout = spec_.readout;
  if (readout.norm) final_norm_ = Norm(scope(0).inside("final_norm"), width);
  if (readout.pooler)
    pooler_ = Projection(scope(0).inside("pooler"), width, width, Role::weight, true);
  dropout_ = Dropout(scope(-1), Dropout::Site::second_sublayer, readout.dropout);
  if (readout.kind == Readout::linear) {
    readout_ = Projection(scope(0).inside("readout"), width, readout.outputs, Role::read_out,
                          readout.bias);
  } else if (readout.kind == Readout::tied) {
    if (readout.outputs != spec_.encoder.vocab || spec_.encoder.bos || width != spec_.encoder.width)
      throw UsageError("the read-out is tied to the embedding, which now has another shape");
    readout_ = Projection(encoder_.embedding());
  } else if (readout.outputs > width) {
    throw UsageError("{} outputs cannot be read from a width of {}", readout.outputs, width);
  }
}

template <class T>
std::span<const Index> Network::rows_read(const Pass<T>& pass, Coverage coverage) const {
  if (spec_.readout.pooler) {
    const auto firsts = pass.template array<Index>(std::ssize(pass.rows));
    std::ranges::transform(pass.rows, firsts.begin(), &Segment::first_query);
    return firsts;
  }
  const auto rows = pass.template array<Index>(covered_points(pass, coverage));
  auto next = rows.begin();
  for (std::size_t i = 0; i < pass.prompts.size(); ++i) {
    const Prompt<T>& prompt = pass.prompts[i];
    const TokenLayout layout(spec_.encoder, prompt);
    for (Index t = first_covered(prompt, coverage); t < prompt.length; ++t) {
      *next++ = pass.rows[i].first_query + layout.row_of(t);
    }
  }
  return rows;
}

template <class T>
Var<T> Network::read_out(Pass<T>& pass, Var<T> x, std::span<const Index> rows,
                         Coverage coverage) const {
  if (spec_.readout.kind == Readout::none) {
    throw UsageError(
        "the model has no task head, so it predicts nothing; train --from MODEL gives it one");
  }
  x = final_norm_.forward(pass, x);
  if (spec_.readout.pooler) x = hyperbolic_tangent(pass.tape, pooler_.forward(pass, x));
  x = readout_.forward(pass, dropout_.forward(pass, x, rows));
  if (spec_.readout.pooler) x = gather_rows(pass.tape, x, prompts_of_points(pass, coverage));
  const Index outputs = spec_.readout.outputs;
  if (x->cols == outputs && !spec_.readout.negate) return x;
  return scaled_columns<T>(pass.tape, x, x->cols - outputs, outputs, spec_.readout.negate ? -1 : 1);
}

template <class T>
Var<T> Network::predict_from(Pass<T>& pass, Var<T> x, Index first_block, Coverage coverage) const {
  const auto rows = rows_read(pass, coverage);
  auto blocks = std::span(blocks_).subspan(first_block);
  // The last block computes only the rows that are read, unless a hook may look at the others.
  const bool narrows = !blocks.empty() && pass.hooks == nullptr && std::ssize(rows) < x->rows;
  if (narrows) blocks = blocks.first(blocks.size() - 1);
  if (pass.gradients != nullptr || blocks.size() < 2) {
    for (const Block& block : blocks) x = block.forward(pass, x);
  } else {  // Without gradients only the residual stream is kept, so that depth costs no memory.
    const Var<T> stream = pass.tape.result(
        x->rows, std::ranges::max_element(blocks, {}, &Block::output_width)->output_width());
    for (const Block& block : blocks) x = block.forward_into(pass, x, stream);
  }
  return read_out(pass,
                  narrows ? blocks_.back().forward(pass, x, rows) : kept_rows(pass.tape, x, rows),
                  rows, coverage);
}

template <class T>
Var<T> Network::predict(Pass<T>& pass, Coverage coverage) const {
  if (coverage == Coverage::queries && lsa_lanes_apply(spec_, pass))
    return predict_in_lanes(*this, pass);
  if (token_tables_apply(spec_, pass))
    return predict_from(pass, first_block_by_tables(*this, pass), 1, coverage);
  return predict_from(pass, encoder_.forward(pass), 0, coverage);
}

template <class T>
Var<T> Network::loss(Pass<T>& pass, T weight_scale) const {
  const Coverage coverage = spec_.readout.loss_on;
  const Var<T> predictions = predict(pass, coverage);
  const Index label_dim = spec_.encoder.label_dim;
  T* const targets = pass.template array<T>(predictions->rows * label_dim).data();
  T* const weights = pass.template array<T>(predictions->rows).data();
  Index row = 0;
  for (const Prompt<T>& prompt : pass.prompts) {
    for (Index t = first_covered(prompt, coverage); t < prompt.length; ++t, ++row) {
      for (Index j = 0; j < label_dim; ++j)
        targets[row * label_dim + j] = prompt.y[t * label_dim + j];
      weights[row] = weight_scale * prompt.weight_at(t);
    }
  }
  return spec_.readout.loss == Loss::mse ? squared_error(pass.tape, predictions, targets, weights)
                                         : cross_entropy(pass.tape, predictions, targets, weights);
}

template Var<float> Network::predict(Pass<float>&, Coverage) const;
template Var<double> Network::predict(Pass<double>&, Coverage) const;
template Var<float> Network::predict_from(Pass<float>&, Var<float>, Index, Coverage) const;
template Var<double> Network::predict_from(Pass<double>&, Var<double>, Index, Coverage) const;
template Var<float> Network::loss(Pass<float>&, float) const;
template Var<double> Network::loss(Pass<double>&, double) const;

}  // namespace iclab

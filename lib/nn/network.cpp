#include "nn/network.h"

#include <algorithm>
#include <functional>

#include "core/error.h"
#include "nn/fused/accepted.h"
#include "nn/fused/lsa_lanes.h"
#include "nn/fused/token_tables.h"

namespace iclab {
namespace {

// The point at whose token the point t is read: for the last one, the last that is not padding.
template <class T>
Index point_read(const Prompt<T>& prompt, Index t, std::optional<Index> padding) {
  if (!padding || t + 1 < prompt.length) return t;
  while (t > 0 && prompt.tokens[t] == *padding) --t;
  return t;
}

// The result of number_of(number of its prompt, its row) for each covered point of the pass.
template <class NumberOf>
std::span<const Index> point_numbers(const Pass& pass, const ReadoutSpec& readout,
                                     Coverage coverage, const NumberOf& number_of) {
  const auto numbers = pass.tape.array<Index>(pass.row_count());
  auto next = numbers.begin();
  pass.prompts.for_each([&](Index i, const auto& prompt) {
    const PromptRows p = pass.rows[i];
    for (Index t = first_covered(prompt, coverage); t < prompt.length; ++t) {
      if (!pass.predicts(prompt, t)) continue;
      const Index row = p.layout.row_of(point_read(prompt, t, readout.padding)) - p.past;
      if (row >= 0) *next++ = number_of(i, p.first + row);
    }
  });
  return {numbers.begin(), next};
}

std::span<const Index> rows_read(const Pass& pass, const ReadoutSpec& readout, Coverage coverage) {
  if (!readout.pooler)
    return point_numbers(pass, readout, coverage, [](Index /*prompt*/, Index row) { return row; });
  const auto firsts = pass.tape.array<Index>(std::ssize(pass.rows));
  std::ranges::transform(pass.rows, firsts.begin(), &PromptRows::first);
  return firsts;
}

// The row of each prompt's last point.
std::span<const Index> last_rows(const Pass& pass) {
  const auto rows = pass.tape.array<Index>(std::ssize(pass.rows));
  pass.prompts.for_each([&](Index i, const auto& prompt) {
    const PromptRows& p = pass.rows[i];
    rows[i] = p.first + p.layout.row_of(prompt.length - 1) - p.past;
  });
  return rows;
}

// The rows ascend.
bool every_prompt_has(const Pass& pass, std::span<const Index> rows) {
  return std::ranges::all_of(pass.rows, [&](const PromptRows& p) {
    const auto row = std::ranges::lower_bound(rows, p.first);
    return row != rows.end() && *row < p.first + p.count;
  });
}

Var run_blocks(Pass& pass, Var x, std::span<const Block> blocks) {
  if (pass.has_backward() || blocks.size() < 2) {
    for (const Block& block : blocks) x = block.forward(pass, x);
    return x;
  }
  // Only the residual stream is kept, so that depth costs no memory.
  const Var stream = pass.tape.result(
      x->rows, std::ranges::max_element(blocks, {}, &Block::output_width)->output_width());
  for (const Block& block : blocks) x = block.forward_into(pass, x, stream);
  return x;
}

template <class T>
Var loss_against_labels(Tape& tape, const ReadoutSpec& readout, Var predictions,
                        std::span<const Prompt<T>> prompts, double weight_scale) {
  const Index label_dim = prompts[0].label_dim;
  const auto targets = tape.array<T>(predictions->rows * label_dim);
  const auto weights = tape.array<T>(predictions->rows);
  Index row = 0;
  for (const Prompt<T>& prompt : prompts) {
    for (Index t = first_covered(prompt, readout.loss_on); t < prompt.length; ++t, ++row) {
      for (Index j = 0; j < label_dim; ++j)
        targets[row * label_dim + j] = prompt.y[t * label_dim + j];
      weights[row] = static_cast<T>(weight_scale) * prompt.weight_at(t);
    }
  }
  return loss(tape, readout.loss, predictions, tape.constant(row, label_dim, targets),
              tape.constant(row, 1, weights));
}

}  // namespace

Scope Network::scope(Index block) { return {registry_, spec_.encoder, spec_.norm, block}; }

Network::Network(Spec spec)
    : spec_(std::move(spec)),
      encoder_(scope(-1), spec_.encoder),
      fast_paths_{lsa_lanes_accept(spec_), token_tables_accept(spec_)} {
  Index width = spec_.encoder.width;
  for (Index i = 0; i < std::ssize(spec_.blocks); ++i) {
    if (spec_.loop_layers && i % *spec_.loop_layers == 0 && width != spec_.encoder.width) {
      throw UsageError("the layers take a width of {} and give {}, so they cannot loop",
                       spec_.encoder.width, width);
    }
    at_place(fmt::format("layer {}", i), [&] {
      const Index owner = spec_.blocks[i].tied_to.value_or(i);
      if (spec_.blocks[i].tied_to && (owner >= i || spec_.blocks[owner].tied_to)) {
        throw UsageError("can be tied only to an earlier layer with weights of its own");
      }
      const AnyMixerSpec& own = spec_.blocks[i].mixer;
      const AnyMixerSpec& shared = spec_.blocks[owner].mixer;
      if (own && shared && own->kind != shared->kind)
        throw UsageError("its mixer {} cannot be tied to {}", own->kind, shared->kind);
      Scope block = scope(i);
      block.weights = spec_.weights_prefix(i);
      block.hooks = block_prefix(i);
      width = blocks_.emplace_back(block, spec_.blocks[i], width).output_width();
    });
  }
  const ReadoutSpec& readout = spec_.readout;
  add_readout(width);
  if (spec_.loop_layers) begin_loops(*spec_.loop_layers);
  if (spec_.encoder.label_dim != (readout.loss == Loss::mse ? readout.outputs : 1)) {
    throw UsageError("the loss {} cannot compare {} outputs with labels of {} numbers",
                     name_of(readout.loss), readout.outputs, spec_.encoder.label_dim);
  }
  if (readout.loss_on == Coverage::all && !spec_.can_predict_examples()) {
    throw UsageError(
        "--loss-on all needs a causal mask and tokens that are not stacked; this model sees an "
        "example's label where it would predict it");
  }
}

void Network::add_readout(Index width) {
  const ReadoutSpec& readout = spec_.readout;
  if (readout.padding && spec_.encoder.layout != Layout::tokens)
    throw UsageError("only a model of tokens has a padding token");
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

void Network::begin_loops(Index layers) {
  const Index depth = std::ssize(blocks_);
  if (depth == 0 || depth % layers != 0)
    throw UsageError("{} layers are not whole loops of {}", depth, layers);
  for (Index first = layers; first < depth; first += layers) blocks_[first].begin_loop(final_norm_);
}

Var Network::read_out(Pass& pass, Var x, std::span<const Index> rows, Coverage coverage) const {
  const ReadoutSpec& readout = spec_.readout;
  if (readout.kind == Readout::none) {
    throw UsageError(
        "the model has no task head, so it predicts nothing; train --from MODEL gives it one");
  }
  x = final_norm_.forward(pass, x);
  if (readout.pooler) x = activate(pass.tape, pooler_.forward(pass, x), ActivationKind::tanh);
  x = readout_.forward(pass, dropout_.forward(pass, x, rows));
  if (readout.pooler) {
    x = gather_rows(
        pass.tape, x,
        point_numbers(pass, readout, coverage, [](Index prompt, Index /*row*/) { return prompt; }));
  }
  if (x->cols == readout.outputs && !readout.negate) return x;
  return scaled_columns(pass.tape, x, x->cols - readout.outputs, readout.outputs,
                        readout.negate ? -1 : 1);
}

Var Network::predict_from(Pass& pass, Var x, Index first_block, Coverage coverage) const {
  return predict_rows(pass, x, std::span(blocks_).subspan(first_block),
                      rows_read(pass, spec_.readout, coverage), coverage);
}

Var Network::predict_rows(Pass& pass, Var x, std::span<const Block> blocks,
                          std::span<const Index> rows, Coverage coverage) const {
  // Where the read-out steps back over padding, a row may be read twice.
  const bool ascends = std::ranges::adjacent_find(rows, std::greater_equal()) == rows.end();
  // The last block computes only the rows that are read, unless a hook may look at the others.
  const bool narrows = ascends && !blocks.empty() && std::ssize(rows) < x->rows &&
                       every_prompt_has(pass, rows) &&
                       (pass.hooks == nullptr || !pass.hooks->reaches(std::ssize(blocks_) - 1));
  x = run_blocks(pass, x, narrows ? blocks.first(blocks.size() - 1) : blocks);
  if (rows.empty() && spec_.readout.kind != Readout::none)
    return pass.tape.leaf(0, spec_.readout.outputs, {});
  if (!ascends) return read_out(pass, gather_rows(pass.tape, x, rows), rows, coverage);
  x = narrows ? blocks.back().forward(pass, x, rows) : kept_rows(pass.tape, x, rows);
  return read_out(pass, x, rows, coverage);
}

Var Network::predict(Pass& pass, Coverage coverage) const {
  if (coverage == Coverage::queries && can_run_in_lanes(*this, pass))
    return predict_in_lanes(*this, pass);
  if (can_run_by_tables(*this, pass))
    return predict_from(pass, first_block_by_tables(*this, pass), 1, coverage);
  return predict_from(pass, encoder_.forward(pass), 0, coverage);
}

Var Network::extend(Pass pass, NetworkState& state, NewPoints wanted) const {
  if (!spec_.is_causal() || spec_.encoder.layout == Layout::stacked || spec_.readout.pooler)
    throw UsageError(
        "a later token changes this model's earlier ones, so it cannot go on from them");
  if (spec_.readout.padding)
    throw UsageError("this model may read an earlier token, so it cannot go on from its state");
  const auto tokens = pass.tape.array<Index>(pass.prompts.size());
  pass.prompts.for_each([&](Index i, const auto& prompt) {
    tokens[i] = TokenLayout(spec_.encoder, prompt).tokens();
  });
  state.reserve(pass.tape, tokens);
  pass.prompts.for_each([&](Index i, const auto& prompt) {
    const TokenLayout layout(spec_.encoder, prompt);
    const bool has_side_queries = layout.separates_queries() && prompt.length > prompt.examples + 1;
    if (has_side_queries || layout.row_of(prompt.length - 1) < state.past(i))
      throw UsageError("to go on from its state, a prompt needs a new point and at most one query");
  });
  pass.state = &state;
  const Var x = encoder_.forward(pass);
  const auto rows =
      wanted == NewPoints::all ? rows_read(pass, spec_.readout, Coverage::all) : last_rows(pass);
  const Var predictions = predict_rows(pass, x, blocks_, rows, Coverage::all);
  for (std::size_t i = 0; i < tokens.size(); ++i) state.prompts_[i].past = tokens[i];
  return predictions;
}

Var Network::loss_of(Pass& pass, Var predictions, double weight_scale) const {
  return pass.prompts.visit([&](auto prompts) {
    return loss_against_labels(pass.tape, spec_.readout, predictions, prompts, weight_scale);
  });
}

Var Network::looped_loss(Pass& pass, double weight_scale, LoopRange loops) const {
  const auto blocks_of = [this, layers = spec_.loop_layers.value()](Index first, Index count) {
    return std::span(blocks_).subspan(first * layers, count * layers);
  };
  Var x = encoder_.forward(pass);
  if (loops.first > 0) {
    Pass detached = pass;
    detached.gradients = {};
    detached.embedded = pass.tape.leaf(x->rows, x->cols, x->value);
    x = run_blocks(detached, detached.embedded, blocks_of(0, loops.first));
    x = pass.normed = final_norm_.forward(detached, x);
  }
  const Coverage coverage = spec_.readout.loss_on;
  const auto rows = rows_read(pass, spec_.readout, coverage);
  Var total = nullptr;
  for (Index loop = loops.first; loop < loops.end; ++loop) {
    // Only the last loop may leave out the rows that are not read.
    const bool is_last = loop + 1 == loops.end;
    if (!is_last) x = run_blocks(pass, x, blocks_of(loop, 1));
    const Var own =
        loss_of(pass, predict_rows(pass, x, blocks_of(loop, is_last ? 1 : 0), rows, coverage),
                weight_scale / static_cast<double>(loops.end - loops.first));
    total = total ? add(pass.tape, total, own) : own;
  }
  return total;
}

Var Network::loss(Pass& pass, double weight_scale, std::optional<LoopRange> loops) const {
  if (!spec_.loop_layers) return loss_of(pass, predict(pass, spec_.readout.loss_on), weight_scale);
  return looped_loss(pass, weight_scale, loops.value_or(LoopRange{0, spec_.loop_count()}));
}

}  // namespace iclab

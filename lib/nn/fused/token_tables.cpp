#include "nn/fused/token_tables.h"

#include <cmath>

namespace iclab {
namespace {

// A pass with each prompt cut down to its different tokens.
template <class T>
struct DistinctTokens {
  std::span<Prompt<T>> prompts;
  std::span<Index> repeats;  // how many rows of the whole pass each new row stands for
  std::span<Index> row_for;  // the new row for each row of the whole pass
};

template <class T>
DistinctTokens<T> distinct_tokens(const Pass<T>& pass, const EncoderSpec& encoder) {
  const DistinctTokens<T> distinct{pass.template array<Prompt<T>>(std::ssize(pass.prompts)),
                                   pass.template array<Index>(pass.row_count()),
                                   pass.template array<Index>(pass.row_count())};
  const auto last_row_of = pass.template array<Index>(encoder.vocab);
  std::ranges::fill(last_row_of, -1);
  std::ranges::fill(distinct.repeats, 0);
  std::int32_t* kept = pass.template array<std::int32_t>(pass.row_count() + 1).data();
  auto next = distinct.row_for.begin();
  Index rows = 0;
  for (std::size_t i = 0; i < pass.prompts.size(); ++i) {
    if (encoder.bos) distinct.repeats[*next++ = rows++] = 1;
    const Index first = rows;
    for (const std::int32_t token : std::span(pass.prompts[i].tokens, pass.prompts[i].length)) {
      // Without branches, which would be taken at random.
      const bool is_new = last_row_of[token] < first;
      const Index row = last_row_of[token] = is_new ? rows : last_row_of[token];
      kept[rows] = token;
      rows += is_new ? 1 : 0;
      ++distinct.repeats[*next++ = row];
    }
    distinct.prompts[i] = {.tokens = kept + first, .length = rows - first};
  }
  return distinct;
}

// A key that stands for n tokens has n times the weight. Without `repeats`, each stands for one.
template <class T>
std::span<const TableKey<T>> table_keys(const Pass<T>& pass, const AttentionSpec& spec,
                                        std::span<const Index> ids,
                                        std::span<const Index> repeats) {
  const auto keys = pass.template array<TableKey<T>>(std::ssize(ids));
  const auto scale = static_cast<T>(spec.scale);
  for (std::size_t row = 0; row < ids.size(); ++row) {
    const T n = repeats.empty() ? 1 : static_cast<T>(repeats[row]);
    keys[row] = spec.normaliser == Normaliser::softmax ? TableKey<T>{ids[row], scale, std::log(n)}
                                                       : TableKey<T>{ids[row], n * scale, 0};
  }
  return keys;
}

template <class T>
Var<T> run_by_tables(const Network& network, Pass<T>& pass, std::span<const Index> repeats) {
  Tape<T>& tape = pass.tape;
  const AttentionSpec& spec = network.spec().blocks[0].attention;
  const Attention& attention = network.blocks()[0].attention();
  const Mlp& mlp = network.blocks()[0].mlp();

  const auto ids = network.encoder().token_ids(pass);
  const Var<T> embeddings = pass.parameter(network.encoder().embedding());
  const MaskPlan plan = plan_mask(pass, network.spec().encoder, spec.mask, 1);
  const Var<T> scores =
      spec.scores == Scores::learned
          ? learned_scores(tape, plan.shape, pass.parameter(attention.score_table()))
          : table_scores(tape, plan.shape,
                         linear(tape, attention.query().forward(pass, embeddings),
                                attention.key().forward(pass, embeddings), nullptr),
                         table_keys(pass, spec, ids, repeats));
  const Var<T> pattern = attention.normalised(pass, plan, scores);
  const Var<T> lifted = linear(tape, embeddings, pass.parameter(mlp.up().weight()), nullptr);
  return mlp.finish(pass, skip_and_mix(tape, plan.shape, pattern, gather_rows(tape, lifted, ids),
                                       pass.parameter(mlp.up().bias())));
}

}  // namespace

bool token_tables_suit(const Spec& spec, Index rows) {
  const EncoderSpec& encoder = spec.encoder;
  if (encoder.layout != Layout::tokens || encoder.positions != Positions::none ||
      encoder.vocab > rows || spec.blocks.empty())
    return false;
  if (spec.encoder.token_types > 0 || spec.encoder.norm || spec.has_dropout()) return false;
  const AttentionSpec& a = spec.blocks[0].attention;
  const MlpSpec& mlp = spec.blocks[0].mlp;
  return a.heads == 1 && !a.modified.any() && a.scores != Scores::pq && !a.value_projection &&
         !a.output_projection && a.wiring == Wiring::skip && mlp.hidden > 0 &&
         mlp.wiring == Wiring::no_skip;
}

template <class T>
bool token_tables_apply(const Spec& spec, const Pass<T>& pass) {
  Index rows = 0;
  for (const Prompt<T>& prompt : pass.prompts) rows += prompt.length;
  return pass.hooks == nullptr && (spec.encoder.noise == 0 || !pass.random) &&
         token_tables_suit(spec, rows);
}

template <class T>
Var<T> first_block_by_tables(const Network& network, Pass<T>& pass) {
  const AttentionSpec& spec = network.spec().blocks[0].attention;
  network.encoder().lay_out(pass);
  if (spec.scores == Scores::learned || spec.mask != Mask::full || spec.divisor != Divisor::one)
    return run_by_tables(network, pass, {});

  const DistinctTokens<T> distinct = distinct_tokens(pass, network.spec().encoder);
  Pass<T> shorter = pass;
  shorter.prompts = distinct.prompts;
  network.encoder().lay_out(shorter);
  return gather_rows<T>(pass.tape, run_by_tables(network, shorter, distinct.repeats),
                        distinct.row_for);
}

ICLAB_FOR_BOTH_TYPES(token_tables_apply);
ICLAB_FOR_BOTH_TYPES(first_block_by_tables);

}  // namespace iclab

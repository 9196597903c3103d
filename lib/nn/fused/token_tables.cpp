#include "nn/fused/token_tables.h"

#include <cmath>

#include "nn/mixers/attention.h"

namespace iclab {
namespace {

// A pass with each prompt cut down to its different tokens.
struct DistinctTokens {
  std::span<PromptRows> prompts;
  std::span<Index> ids;      // of each new row
  std::span<Index> repeats;  // how many rows of the whole pass each new row stands for
  std::span<Index> row_for;  // the new row for each row of the whole pass
};

DistinctTokens distinct_tokens(const Pass& pass, const EncoderSpec& encoder,
                               std::span<const Index> ids) {
  Tape& tape = pass.tape;
  DistinctTokens distinct{.prompts = tape.array<PromptRows>(std::ssize(pass.rows)),
                          .ids = tape.array<Index>(pass.row_count() + 1),
                          .repeats = tape.array<Index>(pass.row_count()),
                          .row_for = tape.array<Index>(pass.row_count())};
  const auto last_row_of = tape.array<Index>(encoder.vocab + 1);
  std::ranges::fill(last_row_of, -1);
  std::ranges::fill(distinct.repeats, 0);
  auto next = distinct.row_for.begin();
  Index rows = 0;
  for (std::size_t i = 0; i < pass.rows.size(); ++i) {
    const Index first = rows;
    for (const Index id : ids.subspan(pass.rows[i].first, pass.rows[i].count)) {
      // Free of branches, since the CPU cannot predict whether a token is new.
      const bool is_new = last_row_of[id] < first;
      const Index row = last_row_of[id] = is_new ? rows : last_row_of[id];
      distinct.ids[rows] = id;
      rows += is_new ? 1 : 0;
      ++distinct.repeats[*next++ = row];
    }
    const TokenLayout layout(encoder, rows - first - (encoder.bos ? 1 : 0), 0);
    distinct.prompts[i] = {.layout = layout, .first = first, .count = rows - first};
  }
  distinct.ids = distinct.ids.first(rows);
  return distinct;
}

// A key that stands for n tokens has n times the weight. Without `repeats`, each stands for one.
template <class T>
Var key_terms(Tape& tape, const AttentionSpec& spec, Index rows, std::span<const Index> repeats) {
  const auto terms = tape.array<T>(2 * rows);
  const auto scale = static_cast<T>(spec.scale);
  const bool is_softmax = spec.normaliser == Normaliser::softmax;
  for (Index row = 0; row < rows; ++row) {
    const T n = repeats.empty() ? 1 : static_cast<T>(repeats[row]);
    terms[2 * row] = is_softmax ? scale : n * scale;
    terms[2 * row + 1] = is_softmax ? std::log(n) : 0;
  }
  return tape.constant(rows, 2, terms);
}

Var run_by_tables(const Network& network, Pass& pass, std::span<const Index> ids,
                  std::span<const Index> repeats) {
  Tape& tape = pass.tape;
  const AttentionSpec& spec = network.spec().blocks[0].attention();
  const auto& attention = static_cast<const Attention&>(network.blocks()[0].mixer());
  const Mlp& mlp = network.blocks()[0].mlp();

  const Var embeddings = pass.parameter(network.encoder().embedding());
  const MaskPlan& plan = plan_mask(pass, MaskRequest::of(spec));
  Var scores = nullptr;
  if (spec.scores == Scores::learned) {
    scores = learned_scores(tape, plan.shape, pass.parameter(attention.score_table()), plan.tokens);
  } else {
    const Var keys = attention.key().forward(pass, embeddings);
    const Var table = linear(tape, attention.query().forward(pass, embeddings), keys);
    const auto terms = tape.precision() == Precision::f32 ? key_terms<float> : key_terms<double>;
    scores =
        table_scores(tape, plan.shape, table, ids, terms(tape, spec, std::ssize(ids), repeats));
  }
  const Var pattern = attention.normalised(pass, plan, scores);
  const Var lifted = linear(tape, embeddings, pass.parameter(mlp.up().weight()));
  return mlp.finish(pass, skip_and_mix(tape, plan.shape, pattern, gather_rows(tape, lifted, ids),
                                       pass.parameter(mlp.up().bias())));
}

}  // namespace

bool tables_pay(const Network& network, Index rows) {
  return network.fast_paths().tables && network.spec().encoder.vocab <= rows;
}

bool can_run_by_tables(const Network& network, const Pass& pass) {
  if (!network.fast_paths().tables) return false;
  Index rows = 0;
  pass.prompts.for_each([&](Index /*i*/, const auto& prompt) { rows += prompt.length; });
  return pass.hooks == nullptr && (network.spec().encoder.noise == 0 || !pass.random) &&
         tables_pay(network, rows);
}

Var first_block_by_tables(const Network& network, Pass& pass) {
  const AttentionSpec& spec = network.spec().blocks[0].attention();
  network.encoder().lay_out(pass);
  const auto ids = network.encoder().token_ids(pass);
  // Leaving out repeated tokens would give a GPU new shapes in every step.
  if (spec.scores == Scores::learned || spec.mask != Mask::full || spec.divisor != Divisor::one ||
      pass.tape.device().host_runs_ahead())
    return run_by_tables(network, pass, ids, {});

  const DistinctTokens distinct = distinct_tokens(pass, network.spec().encoder, ids);
  Pass shorter = pass;
  shorter.rows = distinct.prompts;
  return gather_rows(pass.tape, run_by_tables(network, shorter, distinct.ids, distinct.repeats),
                     distinct.row_for);
}

}  // namespace iclab

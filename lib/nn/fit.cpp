#include "nn/fit.h"

#include <cmath>

#include "core/error.h"
#include "nn/fused/lsa_lanes.h"
#include "nn/fused/token_tables.h"
#include "nn/token_layout.h"

namespace iclab {
namespace {

// An upper estimate of the numbers that one pass keeps.
double pass_numbers(const Spec& spec, Index length, Index examples, Use use) {
  const auto tokens = static_cast<double>(TokenLayout(spec.encoder, length, examples).tokens());
  const auto width = static_cast<double>(spec.encoder.width);
  double per_token = 4 * width + 3 * static_cast<double>(spec.readout.outputs);
  double largest = 0;
  for (const auto& block : spec.blocks) {
    const AttentionSpec& a = block.attention;
    const double keys = use != Use::mixed_training && lsa_lanes_suit(spec, length) ? width : tokens;
    const Index score_matrices = (a.modified.any() ? 7 : 3) + 4 * a.modified.pattern_units();
    const double own =
        8 * width + 3 * static_cast<double>(block.mlp.hidden) +
        static_cast<double>(a.heads) *
            (static_cast<double>(score_matrices) * keys +
             6 * static_cast<double>(a.modified.features.value_or(0)) +
             (a.modified.augment ? 12 : 3) * static_cast<double>(a.key_size + a.value_size));
    per_token += use == Use::scoring ? width : own;
    largest = std::max(largest, own);
  }
  if (use == Use::scoring) per_token += largest;
  return per_token * tokens * static_cast<double>(prompts_per_pass(spec, length, examples));
}

template <class T>
void check_values(const Spec& spec, const Prompt<T>& prompt) {
  const TokenLayout layout(spec.encoder, prompt);
  const bool by_row = std::ranges::any_of(
      spec.blocks, [](const BlockSpec& b) { return b.attention.scores == Scores::learned; });
  const Index places = by_row ? layout.tokens() : layout.position_of(layout.tokens() - 1) + 1;
  if (spec.encoder.context > 0 && places > spec.encoder.context) {
    throw UsageError(
        "a prompt of {} tokens is longer than the model's context of {}; use shorter prompts "
        "(--length for texts), or a "
        "model made with a larger --context (--examples for gen-model)",
        places, spec.encoder.context);
  }
  for (Index t = 0; prompt.tokens != nullptr && t < prompt.length; ++t) {
    if (prompt.tokens[t] < spec.encoder.vocab) continue;
    throw UsageError(
        "the token {} is outside the model's vocabulary of {}; train with a larger --vocab, or "
        "give texts the model's own --vocabulary",
        prompt.tokens[t], spec.encoder.vocab);
  }
  const Index types = prompt.token_types != nullptr ? spec.encoder.token_types : 0;
  for (Index t = 0; types > 0 && t < prompt.length; ++t) {
    if (prompt.token_types[t] >= 0 && prompt.token_types[t] < types) continue;
    throw UsageError("'token_types' holds {}, outside the model's 0..{}", prompt.token_types[t],
                     types - 1);
  }
  for (Index t = 0; spec.readout.loss == Loss::cross_entropy && t < prompt.length; ++t) {
    const T y = prompt.y[t];
    const bool is_class = y >= 0 && y < static_cast<T>(spec.readout.outputs) &&
                          static_cast<T>(static_cast<Index>(y)) == y;
    if (is_class || prompt.weight_at(t) == 0) continue;
    throw UsageError(
        "the label {} is not one of the model's classes 0..{}; see --classes, --loss and "
        "--new-head of train",
        y, spec.readout.outputs - 1);
  }
}

}  // namespace

void require_pass_memory(const Spec& spec, PromptShape longest, Index bytes_per_number, Use use) {
  require_memory(pass_numbers(spec, longest.length, longest.examples, use) *
                     static_cast<double>(bytes_per_number),
                 "running the model on these prompts",
                 "use shorter prompts, a smaller model or fewer --threads");
}

template <class T>
void require_fit(const Spec& spec, const Prompts& block, const PromptViews<T>& prompts,
                 Index threads, Use use) {
  at_place(block.record().origin, [&] {
    if (block.dim() != spec.encoder.dim || block.label_dim() != spec.encoder.label_dim) {
      throw UsageError("the prompts have {}, but the model takes {}", block.inputs_text(),
                       inputs_text(spec.encoder.dim, spec.encoder.label_dim));
    }
    const bool values_matter = block.has_tokens() || spec.readout.loss == Loss::cross_entropy;
    Index longest = 0;
    for (const Prompt<T>& prompt : prompts.all().first(values_matter ? prompts.size() : 1)) {
      check_values(spec, prompt);
      longest = std::max(longest, prompt.length);
    }
    require_pass_memory(spec, {longest, prompts[0].examples}, Index{sizeof(T)} * threads, use);
  });
}

Index prompts_per_pass(const Spec& spec, Index length, Index examples) {
  constexpr Index kRowsPerPass = 192;
  constexpr Index kRowsPerTables = 512;  // more, since each pass makes its own tables
  if (lsa_lanes_suit(spec, length)) return kLaneCount;
  const bool has_tables =
      spec.blocks.size() == 1 && spec.encoder.noise == 0 && token_tables_suit(spec, kRowsPerTables);
  // A wide model's weights come from memory anyway, and more rows make better use of them.
  const Index rows = spec.encoder.width >= 512 ? kRowsPerLargePass / 2 : kRowsPerPass;
  return std::max<Index>(1, (has_tables ? kRowsPerTables : rows) /
                                TokenLayout(spec.encoder, length, examples).tokens());
}

ICLAB_FOR_BOTH_TYPES(require_fit);

}  // namespace iclab

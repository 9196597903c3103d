#pragma once

#include "baselines/predictions.h"
#include "model/edits.h"

namespace iclab {

// The same prompts under many lists of edits, as in masking or patching each head in turn.
struct EditedRuns {
  std::span<const std::vector<Edit>> variants;
  // For each prompt, so many first tokens keep their activations under every edit. May be empty.
  std::span<const Index> unchanged_tokens{};
};

// Runs a pass without edits, and then only what each variant can change:
// - it starts at its first edit, from the plain run's stream and from the heads' outputs there;
// - under causal attention it starts at its first edited token, from the plain run's keys and
// values;
// - a causal model stops at the last scored token;
// - variants that start at one hook go through the network together, up to `most_rows` rows.
// `results` has the plain predictions and then each variant's, and the pass starts at
// `first_prompt`.
void run_variants(const Network& network, Pass& pass, Index first_prompt, const EditedRuns& runs,
                  Index most_rows, std::span<Predictions> results);

}  // namespace iclab

#pragma once

#include "analysis/latents.h"
#include "analysis/probe/probe.h"
#include "analysis/probe/probe_site.h"
#include "model/selectors.h"

namespace iclab {

// The tokens that one probe is fitted to and scored on.
struct TokenChoice {
  Value fields;  // that name it in rows
  Tokens tokens = Tokens::all;
  std::vector<LatentCondition> conditions{};
  std::optional<Index> point{};
};

// One for each kind of token, --where and, with --by-position, point of the first prompts.
std::vector<TokenChoice> token_choices(const ProbeOptions& options, const EncoderSpec& encoder,
                                       const Prompts& first);

// For each choice, in the order of the prompts.
std::vector<std::vector<ProbeSample>> choose_samples(std::span<const TokenChoice> choices,
                                                     const EncoderSpec& encoder,
                                                     const Prompts& block);

}  // namespace iclab

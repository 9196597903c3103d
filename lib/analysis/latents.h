#pragma once

#include "core/options.h"
#include "io/records/prompts.h"

namespace iclab {

// An array of the prompts, or a part of one: NAME[:index=I,lag=J].
struct Latent {
  static Latent parse(const std::string& text);
  void declare(Options& options);

  std::string name;
  std::optional<Index> index{};  // along the first axis after the prompts and any positions
  Index lag = 0;                 // the value that many points earlier, and 0 before the start
};

// Float64 and finite: [B, positions or 1, width].
Tensor latent_values(const Prompts& block, const Latent& latent);

// Refuses a name that the prompts have as a field, but not as numbers.
void require_not_text(const Prompts& block, const std::string& name);

// For an array of users' prompts that is as long as they are, but is not listed in `per_position`:
// how to list it. Otherwise empty.
std::string per_position_advice(const Prompts& block, const std::string& name);

// The prompts or points where an array has one value: ARRAY=NUMBER.
struct LatentCondition {
  static LatentCondition parse(const std::string& text, const Prompts& first);
  // The same prompts, with the weight 0 wherever it does not hold.
  Prompts weighted(const Prompts& block) const;

  std::string array;
  double value;
};

}  // namespace iclab

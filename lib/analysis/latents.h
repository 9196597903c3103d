#pragma once

#include "core/options.h"
#include "records/prompts.h"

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

}  // namespace iclab

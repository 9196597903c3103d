#include <algorithm>

#include "core/error.h"
#include "tasks/tokens/token_rule.h"

namespace iclab {
namespace {

// Behrens, Biggio and Zdeborova (arXiv 2407.11542), with the sampler of their code.
class Histogram : public TokenRule {
  void declare(Options& options) override {
    TokenRule::declare(options);
    options.add("causal", causal_, "count only up to each position, as a causal model can");
  }

  void prepare(Index /*world_seed*/, const Value& /*facts*/) override {
    if (alphabet_ >= length_) return;
    throw UsageError(
        "--alphabet {} is less than --length {}, but every token of a prompt may differ", alphabet_,
        length_);
  }

  Index classes() const override { return length_ + 1; }

  // Cuts the length into blocks, gives each a token of its own, and shuffles the positions.
  void draw_tokens(Random& random, Tokens tokens, std::span<Index> scratch) const override {
    std::size_t blocks = 0;
    for (Index left = length_; left > 0; left -= scratch[blocks++])
      scratch[blocks] = left > 1 ? 1 + random.below(left - 1) : 1;
    const auto symbols = scratch.subspan(blocks, blocks);
    random.draw_distinct(alphabet_, symbols);
    auto next = tokens.begin();
    for (std::size_t b = 0; b < blocks; ++b)
      next = std::fill_n(next, scratch[b], static_cast<std::int32_t>(symbols[b]));
    random.shuffle(tokens);
  }

  void find_targets(std::span<const std::int32_t> tokens, Tokens targets,
                    Tokens counts) const override {
    for (std::size_t t = 0; t < tokens.size(); ++t) targets[t] = ++counts[tokens[t]];
    for (std::size_t t = 0; !causal_ && t < tokens.size(); ++t) targets[t] = counts[tokens[t]];
    for (const std::int32_t token : tokens) counts[token] = 0;
  }

  bool causal_ = false;
};

}  // namespace

std::unique_ptr<Task> make_histogram() { return std::make_unique<Histogram>(); }

}  // namespace iclab

#include "core/error.h"
#include "tasks/tokens/token_rule.h"

namespace iclab {
namespace {

// The first n = length / 2 tokens are a table, and the others ask for its entries:
//   entry k with the symbol v is the token k * alphabet + v;  asking for k is n * alphabet + k.
// A token thus says its own place, so no mixer needs position vectors and all get the same inputs.
class Lookup : public TokenRule {
  Index entries() const { return length_ / 2; }
  Index first_question() const { return entries() * alphabet_; }
  Index vocab() const override { return first_question() + entries(); }

  void prepare(Index /*world_seed*/, const Value& /*facts*/) override {
    if (length_ < 2) throw UsageError("--length must be at least 2: an entry and a question");
    if (static_cast<double>(vocab()) <= kSize.high) return;
    throw UsageError("these sizes need {} different tokens, over the limit of {}", vocab(),
                     kSize.high);
  }

  void draw_tokens(Random& random, Tokens tokens, std::span<Index> /*scratch*/) const override {
    for (Index t = 0; t < length_; ++t) {
      tokens[t] =
          static_cast<std::int32_t>(t < entries() ? t * alphabet_ + random.below(alphabet_)
                                                  : first_question() + random.below(entries()));
    }
  }

  void find_targets(std::span<const std::int32_t> tokens, Tokens targets,
                    Tokens /*scratch*/) const override {
    for (std::size_t t = 0; t < tokens.size(); ++t) {
      const Index entry = tokens[t] - first_question();
      const bool is_question = entry >= 0 && entry < std::ssize(tokens);
      targets[t] = is_question ? static_cast<std::int32_t>(tokens[entry] % alphabet_) : -1;
    }
  }
};

}  // namespace

std::unique_ptr<Task> make_lookup() { return std::make_unique<Lookup>(); }

}  // namespace iclab

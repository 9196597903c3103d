#include <algorithm>

#include "tasks/tokens/token_rule.h"

namespace iclab {
namespace {

class Sorting : public TokenRule {
  void draw_tokens(Random& random, Tokens tokens, std::span<Index> /*scratch*/) const override {
    for (auto& token : tokens) token = static_cast<std::int32_t>(random.below(alphabet_));
  }

  void find_targets(std::span<const std::int32_t> tokens, Tokens targets,
                    Tokens /*scratch*/) const override {
    std::ranges::partial_sort_copy(tokens, targets);
  }
};

}  // namespace

std::unique_ptr<Task> make_sorting() { return std::make_unique<Sorting>(); }

}  // namespace iclab
